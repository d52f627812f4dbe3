# One more node like those of nodes.yaml.
apiVersion: v1
kind: Node
metadata: {name: gpu-6, labels: {kubernetes.io/hostname: gpu-6}}
status:
  capacity: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8", pods: "110"}
  conditions: [{type: Ready, status: "True"}]
