# Run Kubeflow's training operator with --gang-scheduler-name=volcano, and install Volcano's PodGroup CRD.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: train
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template:
        spec:
          containers:
            - name: pytorch
              image: registry.k8s.io/pause:3.10
              resources:
                limits: {nvidia.com/gpu: 8}
    Worker:
      replicas: 1
      template:
        spec:
          containers:
            - name: pytorch
              image: registry.k8s.io/pause:3.10
              resources:
                limits: {nvidia.com/gpu: 8}
