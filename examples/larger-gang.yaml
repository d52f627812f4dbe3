# A gang of four pods that each take a whole node. Beside gang.yaml on nodes.yaml, it is one node short.
apiVersion: v1
kind: List
items:
  - &member
    apiVersion: v1
    kind: Pod
    metadata: &metadata
      name: pretrain-0
      labels: {muster.sched/gang: pretrain}
      annotations: {muster.sched/min-count: "4"}
    spec:
      schedulerName: muster
      terminationGracePeriodSeconds: 0 # Lets a deletion finish on a node without a kubelet.
      containers:
        - name: worker
          image: registry.k8s.io/pause:3.10
          resources:
            limits: {nvidia.com/gpu: 8}
  - {<<: *member, metadata: {<<: *metadata, name: pretrain-1}}
  - {<<: *member, metadata: {<<: *metadata, name: pretrain-2}}
  - {<<: *member, metadata: {<<: *metadata, name: pretrain-3}}
