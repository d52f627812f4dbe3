# A gang with two subgroups in KAI's dialect. It needs KAI's PodGroup CRD, and nothing else of KAI.
apiVersion: scheduling.run.ai/v2alpha2
kind: PodGroup
metadata:
  name: serve
spec:
  minMember: 2
  subGroups:
    - {name: prefill, minMember: 1}
    - {name: decode, minMember: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: serve-prefill-0
  annotations: {pod-group-name: serve}
  labels: {kai.scheduler/subgroup-name: prefill}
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
  name: serve-decode-0
  annotations: {pod-group-name: serve}
  labels: {kai.scheduler/subgroup-name: decode}
spec:
  schedulerName: muster
  containers:
    - name: worker
      image: registry.k8s.io/pause:3.10
      resources:
        limits: {nvidia.com/gpu: 8}
