# muster --config examples/operators/scheduler.yaml
#
# Some operators overwrite a pod's schedulerName, so Muster answers to their names too. Leave out the profile of a
# scheduler that really runs in the cluster.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  leaderElect: true
  resourceNamespace: kube-system
  resourceName: muster
profiles:
  - schedulerName: muster
  - schedulerName: scheduler-plugins-scheduler
  - schedulerName: volcano
    pluginConfig:
      - name: GangScheduling
        # Kubeflow's training operator creates no pod until its PodGroup is Inqueue.
        args: {admitVolcanoGroups: true}
