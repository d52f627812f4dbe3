# Each group is a gang. Its workers are created once the leader is Ready, so Muster holds their GPUs until then.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: serve
spec:
  replicas: 1
  startupPolicy: LeaderReady
  leaderWorkerTemplate:
    size: 3
    leaderTemplate:
      spec:
        schedulerName: muster
        containers:
          - name: leader
            image: registry.k8s.io/pause:3.10
            resources:
              requests: {cpu: 1}
    workerTemplate:
      spec:
        schedulerName: muster
        containers:
          - name: worker
            image: registry.k8s.io/pause:3.10
            resources:
              limits: {nvidia.com/gpu: 8}
