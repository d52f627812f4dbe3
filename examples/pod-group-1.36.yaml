# A gang in the Workload API of Kubernetes 1.36. It needs an API server run with
#   --feature-gates=GenericWorkload=true --runtime-config=scheduling.k8s.io/v1alpha2=true
apiVersion: scheduling.k8s.io/v1alpha2
kind: PodGroup
metadata:
  name: train
spec:
  schedulingPolicy:
    gang: {minCount: 2}
---
apiVersion: v1
kind: Pod
metadata:
  name: train-0
spec:
  schedulerName: muster
  schedulingGroup: {podGroupName: train}
  containers:
    - name: worker
      image: registry.k8s.io/pause:3.10
      resources:
        limits: {nvidia.com/gpu: 8}
---
apiVersion: v1
kind: Pod
metadata:
  name: train-1
spec:
  schedulerName: muster
  schedulingGroup: {podGroupName: train}
  containers:
    - name: worker
      image: registry.k8s.io/pause:3.10
      resources:
        limits: {nvidia.com/gpu: 8}
