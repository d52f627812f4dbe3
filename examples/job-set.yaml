# One gang across two Jobs, which takes the label; with the annotation alone each Job is a gang. The download starts
# only if the workers would fit, and their room is held until it is complete.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: train
spec:
  replicatedJobs:
    - name: download
      template:
        spec:
          template:
            metadata:
              labels: {muster.sched/gang: train}
              annotations: {muster.sched/min-count: "3"}
            spec:
              schedulerName: muster
              restartPolicy: Never
              containers:
                - name: download
                  image: registry.k8s.io/pause:3.10
                  resources:
                    requests: {cpu: 1}
    - name: workers
      dependsOn: [{name: download, status: Complete}]
      template:
        spec:
          completions: 2
          parallelism: 2
          template:
            metadata:
              labels: {muster.sched/gang: train}
              annotations: {muster.sched/min-count: "3"}
            spec:
              schedulerName: muster
              restartPolicy: Never
              containers:
                - name: worker
                  image: registry.k8s.io/pause:3.10
                  resources:
                    limits: {nvidia.com/gpu: 8}
