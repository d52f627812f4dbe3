# Each pod is created once the one before it is Ready. The first binds only if all three would fit, and Muster holds
# the room of the others.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: serve
spec:
  replicas: 3
  podManagementPolicy: OrderedReady
  selector:
    matchLabels: {app: serve}
  template:
    metadata:
      labels: {app: serve}
      annotations: {muster.sched/min-count: "3"}
    spec:
      schedulerName: muster
      containers:
        - name: server
          image: registry.k8s.io/pause:3.10
          resources:
            limits: {nvidia.com/gpu: 8}
