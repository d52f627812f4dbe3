# muster --config examples/scheduler-bin-packing.yaml
#
# Two profiles over one cluster. `muster` is the default, which packs only the pods that ask for accelerators
# and spreads the others. `muster-packed` fills the busiest node first with every pod.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: muster
  - schedulerName: muster-packed
    plugins:
      multiPoint:
        disabled:
          - name: NodeResourcesBalancedAllocation
    pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy:
            type: MostAllocated
            resources:
              - {name: nvidia.com/gpu, weight: 5}
              - {name: cpu, weight: 1}
              - {name: memory, weight: 1}
