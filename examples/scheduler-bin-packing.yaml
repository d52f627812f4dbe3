# muster --config examples/scheduler-bin-packing.yaml
#
# Two profiles over one cluster. `muster` is the default, which packs so that few accelerators are stranded,
# and otherwise spreads. `muster-packed` fills the busiest node first with every pod, whatever that strands.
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
      - name: TopologyPlacement
        args: {packAccelerators: false}
      - name: NodeResourcesFit
        args:
          scoringStrategy:
            type: MostAllocated
            resources:
              - {name: nvidia.com/gpu, weight: 5}
              - {name: cpu, weight: 1}
              - {name: memory, weight: 1}
