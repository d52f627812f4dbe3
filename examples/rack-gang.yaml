# A gang of two that must share a rack. On racks.yaml it takes rack-2, which it fills, and leaves rack-1 whole.
apiVersion: v1
kind: List
items:
  - &member
    apiVersion: v1
    kind: Pod
    metadata: &metadata
      name: ring-0
      labels: {muster.sched/gang: ring}
      annotations: {muster.sched/min-count: "2", muster.sched/required-topology: example.com/rack}
    spec:
      schedulerName: muster
      terminationGracePeriodSeconds: 0 # Lets a deletion finish on a node without a kubelet.
      containers:
        - name: worker
          image: registry.k8s.io/pause:3.10
          resources:
            limits: {nvidia.com/gpu: 8}
  - {<<: *member, metadata: {<<: *metadata, name: ring-1}}
