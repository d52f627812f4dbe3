# Three Jobs that each need one rack, and a Deployment. Only one rack has four nodes, so `retrain` waits.
apiVersion: batch/v1
kind: Job
metadata: {name: pretrain}
spec:
  parallelism: 4
  completions: 4
  completionMode: Indexed
  template:
    metadata:
      annotations: {muster.sched/min-count: "4", muster.sched/required-topology: example.com/rack}
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
        - {name: worker, image: busybox, resources: {limits: {nvidia.com/gpu: 8}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: tune}
spec:
  parallelism: 3
  completions: 3
  completionMode: Indexed
  template:
    metadata:
      annotations: {muster.sched/min-count: "3", muster.sched/required-topology: example.com/rack}
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
        - {name: worker, image: busybox, resources: {limits: {nvidia.com/gpu: 8}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: retrain}
spec:
  parallelism: 4
  completions: 4
  completionMode: Indexed
  template:
    metadata:
      annotations: {muster.sched/min-count: "4", muster.sched/required-topology: example.com/rack}
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
        - {name: worker, image: busybox, resources: {limits: {nvidia.com/gpu: 8}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve}
spec:
  replicas: 6
  selector:
    matchLabels: {app: serve}
  template:
    metadata:
      labels: {app: serve}
    spec:
      schedulerName: muster
      containers:
        - {name: server, image: busybox, resources: {limits: {nvidia.com/gpu: 2}}}
