# Five nodes of 8 GPUs for the local control plane. They have no kubelet, so pods bind but never run.
apiVersion: v1
kind: List
items:
  - &node
    apiVersion: v1
    kind: Node
    metadata: {name: gpu-1, labels: {kubernetes.io/hostname: gpu-1}}
    status:
      capacity: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8", pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - {<<: *node, metadata: {name: gpu-2, labels: {kubernetes.io/hostname: gpu-2}}}
  - {<<: *node, metadata: {name: gpu-3, labels: {kubernetes.io/hostname: gpu-3}}}
  - {<<: *node, metadata: {name: gpu-4, labels: {kubernetes.io/hostname: gpu-4}}}
  - {<<: *node, metadata: {name: gpu-5, labels: {kubernetes.io/hostname: gpu-5}}}
