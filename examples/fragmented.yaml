# Two nodes have 11 GPUs free between them, and neither has room for the job of 8. Moving one pod mends that.
apiVersion: v1
kind: List
items:
  - &node
    apiVersion: v1
    kind: Node
    metadata: {name: gpu-1}
    status:
      capacity: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8", pods: "110"}
  - {<<: *node, metadata: {name: gpu-2}}
---
apiVersion: v1
kind: Pod
metadata:
  name: serve-7d9f-x2k4p
  annotations: {muster.sched/movable: "true"}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: serve-7d9f, uid: serve-7d9f, controller: true}]
spec:
  schedulerName: muster
  nodeName: gpu-1
  containers: [{name: server, image: busybox, resources: {limits: {nvidia.com/gpu: 1}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: notebook}
spec:
  schedulerName: muster
  nodeName: gpu-2
  containers: [{name: notebook, image: busybox, resources: {limits: {nvidia.com/gpu: 4}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: train}
spec:
  schedulerName: muster
  containers: [{name: worker, image: busybox, resources: {limits: {nvidia.com/gpu: 8}}}]
