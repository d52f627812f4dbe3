# A gang with two roles in Volcano's dialect. It needs Volcano's PodGroup CRD, and nothing else of Volcano.
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: train
spec:
  minMember: 2
  minTaskMember: {master: 1, worker: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: train-master-0
  annotations: {scheduling.k8s.io/group-name: train, volcano.sh/task-spec: master}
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
  name: train-worker-0
  annotations: {scheduling.k8s.io/group-name: train, volcano.sh/task-spec: worker}
spec:
  schedulerName: muster
  containers:
    - name: worker
      image: registry.k8s.io/pause:3.10
      resources:
        limits: {nvidia.com/gpu: 8}
