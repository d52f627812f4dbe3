# Run the MPI operator with --gang-scheduling=scheduler-plugins-scheduler, and install Coscheduling's PodGroup CRD.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: train
spec:
  launcherCreationPolicy: WaitForWorkersReady
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
            - name: launcher
              image: registry.k8s.io/pause:3.10
              resources:
                requests: {cpu: 1}
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: worker
              image: registry.k8s.io/pause:3.10
              resources:
                limits: {nvidia.com/gpu: 8}
