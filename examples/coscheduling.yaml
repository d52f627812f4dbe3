# A gang in Coscheduling's dialect. It needs the PodGroup CRD of scheduler-plugins, and nothing else of that project.
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata:
  name: train
spec:
  minMember: 2
---
apiVersion: v1
kind: Pod
metadata:
  name: train-0
  labels: {scheduling.x-k8s.io/pod-group: train}
spec:
  schedulerName: muster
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
  labels: {scheduling.x-k8s.io/pod-group: train}
spec:
  schedulerName: muster
  containers:
    - name: worker
      image: registry.k8s.io/pause:3.10
      resources:
        limits: {nvidia.com/gpu: 8}
