# A gang in the upstream Workload API. It needs a Kubernetes 1.37 API server run with
#   --feature-gates=GenericWorkload=true --runtime-config=scheduling.k8s.io/v1beta1=true
apiVersion: scheduling.k8s.io/v1beta1
kind: PodGroup
metadata:
  name: serve
spec:
  schedulingPolicy:
    gang: {minCount: 2}
---
apiVersion: v1
kind: Pod
metadata:
  name: serve-0
spec:
  schedulerName: muster
  schedulingGroup: {podGroupName: serve}
  containers:
    - name: worker
      image: registry.k8s.io/pause:3.10
      resources:
        limits: {nvidia.com/gpu: 8}
---
apiVersion: v1
kind: Pod
metadata:
  name: serve-1
spec:
  schedulerName: muster
  schedulingGroup: {podGroupName: serve}
  containers:
    - name: worker
      image: registry.k8s.io/pause:3.10
      resources:
        limits: {nvidia.com/gpu: 8}
