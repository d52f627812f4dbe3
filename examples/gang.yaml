# A gang needs no CRD: a label names it, and an annotation says how many members must bind together.
apiVersion: v1
kind: Pod
metadata:
  name: finetune-0
  labels: {muster.sched/gang: finetune}
  annotations: {muster.sched/min-count: "2"}
spec:
  schedulerName: muster
  terminationGracePeriodSeconds: 0 # Lets a deletion finish on a node without a kubelet.
  containers:
    - name: worker
      image: registry.k8s.io/pause:3.10
      resources:
        limits: {nvidia.com/gpu: 8}
---
apiVersion: v1
kind: Pod
metadata:
  name: finetune-1
  labels: {muster.sched/gang: finetune}
  annotations: {muster.sched/min-count: "2"}
spec:
  schedulerName: muster
  terminationGracePeriodSeconds: 0
  containers:
    - name: worker
      image: registry.k8s.io/pause:3.10
      resources:
        limits: {nvidia.com/gpu: 8}
