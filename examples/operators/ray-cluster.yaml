# Run KubeRay with --batch-scheduler=scheduler-plugins, and install Coscheduling's PodGroup CRD.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: train
  labels: {ray.io/gang-scheduling-enabled: "true"}
spec:
  headGroupSpec:
    rayStartParams: {}
    template:
      spec:
        containers:
          - name: ray-head
            image: registry.k8s.io/pause:3.10
            resources:
              requests: {cpu: 1}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 2
      minReplicas: 2
      maxReplicas: 2
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: ray-worker
              image: registry.k8s.io/pause:3.10
              resources:
                limits: {nvidia.com/gpu: 8}
