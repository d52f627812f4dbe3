# clearance-scheduler --config scheduler.yaml
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  resourceName: clearance-scheduler
profiles:
  - schedulerName: clearance
    plugins:
      multiPoint:
        enabled:
          - {name: Clearance, weight: 10}
    pluginConfig:
      - name: Clearance
        args:
          approvalTimeout: 10m
