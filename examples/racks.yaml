# Five more nodes: three in rack-1 and two in rack-2.
apiVersion: v1
kind: List
items:
  - &node
    apiVersion: v1
    kind: Node
    metadata: {name: gpu-rack1-a, labels: {kubernetes.io/hostname: gpu-rack1-a, example.com/rack: rack-1}}
    status:
      capacity: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8", pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - {<<: *node, metadata: {name: gpu-rack1-b, labels: {kubernetes.io/hostname: gpu-rack1-b, example.com/rack: rack-1}}}
  - {<<: *node, metadata: {name: gpu-rack1-c, labels: {kubernetes.io/hostname: gpu-rack1-c, example.com/rack: rack-1}}}
  - {<<: *node, metadata: {name: gpu-rack2-a, labels: {kubernetes.io/hostname: gpu-rack2-a, example.com/rack: rack-2}}}
  - {<<: *node, metadata: {name: gpu-rack2-b, labels: {kubernetes.io/hostname: gpu-rack2-b, example.com/rack: rack-2}}}
