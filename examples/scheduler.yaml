# muster --config examples/scheduler.yaml
#
# One profile with the default plugins. It schedules the pods that say `schedulerName: muster`.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  leaderElect: true
  resourceNamespace: kube-system
  resourceName: muster
profiles:
  - schedulerName: muster
