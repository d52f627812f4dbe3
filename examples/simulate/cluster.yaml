# Two blocks of two racks, as `kubectl get nodes -o yaml` would give them, less all that scheduling does not read.
apiVersion: v1
kind: List
items:
  - &node
    apiVersion: v1
    kind: Node
    metadata: {name: gpu-1, labels: &a1 {example.com/block: block-a, example.com/rack: rack-1}}
    status:
      capacity: {cpu: 64, memory: 512Gi, nvidia.com/gpu: 8, pods: 110}
  - {<<: *node, metadata: {name: gpu-2, labels: *a1}}
  - {<<: *node, metadata: {name: gpu-3, labels: *a1}}
  - {<<: *node, metadata: {name: gpu-4, labels: *a1}}
  - {<<: *node, metadata: {name: gpu-5, labels: &a2 {example.com/block: block-a, example.com/rack: rack-2}}}
  - {<<: *node, metadata: {name: gpu-6, labels: *a2}}
  - {<<: *node, metadata: {name: gpu-7, labels: *a2}}
  - {<<: *node, metadata: {name: gpu-8, labels: &b3 {example.com/block: block-b, example.com/rack: rack-3}}}
  - {<<: *node, metadata: {name: gpu-9, labels: *b3}}
  - {<<: *node, metadata: {name: gpu-10, labels: *b3}}
  - {<<: *node, metadata: {name: gpu-11, labels: &b4 {example.com/block: block-b, example.com/rack: rack-4}}}
  - {<<: *node, metadata: {name: gpu-12, labels: *b4}}
