# Two teams share the 96 GPUs of examples/simulate. Each may use what the other leaves idle.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: muster
    pluginConfig:
      - name: TopologyPlacement
        args:
          levels: [example.com/block, example.com/rack]
      - name: Queues
        args:
          queues:
            - name: research
              namespaces: [default]
              guarantee: {nvidia.com/gpu: 64}
              limit: {nvidia.com/gpu: 80}
            - name: product
              namespaces: [product]
              guarantee: {nvidia.com/gpu: 32}
