# A profile that knows the blocks and racks of examples/simulate, and keeps every gang compact.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: muster
    pluginConfig:
      - name: TopologyPlacement
        args:
          levels: [example.com/block, example.com/rack]
          defaultPreferredTopology: example.com/rack
