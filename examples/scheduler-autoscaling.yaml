# Each gang's missing nodes are ordered from cluster-autoscaler at once, and in one zone if the gang asks for one.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: muster
    pluginConfig:
      - name: NodeProvisioning
        args:
          provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
