# A Kueue group of plain pods, with two roles. Kueue gates them until it has quota for all, and Muster binds them
# once the last gate is lifted.
apiVersion: v1
kind: Pod
metadata:
  name: train-driver
  labels:
    kueue.x-k8s.io/queue-name: team-a
    kueue.x-k8s.io/pod-group-name: train
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "3"
spec:
  schedulerName: muster
  restartPolicy: Never
  containers:
    - name: driver
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: train-worker-0
  labels:
    kueue.x-k8s.io/queue-name: team-a
    kueue.x-k8s.io/pod-group-name: train
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "3"
spec:
  schedulerName: muster
  restartPolicy: Never
  containers:
    - name: worker
      image: registry.k8s.io/pause:3.10
      resources:
        limits: {nvidia.com/gpu: 8}
---
apiVersion: v1
kind: Pod
metadata:
  name: train-worker-1
  labels:
    kueue.x-k8s.io/queue-name: team-a
    kueue.x-k8s.io/pod-group-name: train
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "3"
spec:
  schedulerName: muster
  restartPolicy: Never
  containers:
    - name: worker
      image: registry.k8s.io/pause:3.10
      resources:
        limits: {nvidia.com/gpu: 8}
