# Four notebooks of half a GPU each, on two nodes of two GPUs. They fill one node and leave the other whole.
# A driver would publish the class and the slices, and kubelets the nodes.
apiVersion: v1
kind: List
items:
  - &node
    apiVersion: v1
    kind: Node
    metadata: {name: shared-1}
    status:
      capacity: {cpu: "32", memory: 256Gi, pods: "110"}
      conditions: [{type: Ready, status: "True"}]
  - {<<: *node, metadata: {name: shared-2}}
  - apiVersion: resource.k8s.io/v1
    kind: DeviceClass
    metadata: {name: gpu.example.com}
    spec:
      selectors:
        - cel: {expression: device.driver == "gpu.example.com"}
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata: {name: shared-1}
    spec:
      driver: gpu.example.com
      nodeName: shared-1
      pool: {name: shared-1, generation: 1, resourceSliceCount: 1}
      devices: &devices
        - {name: gpu-0, allowMultipleAllocations: true, capacity: {memory: {value: 80Gi}}}
        - {name: gpu-1, allowMultipleAllocations: true, capacity: {memory: {value: 80Gi}}}
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata: {name: shared-2}
    spec:
      driver: gpu.example.com
      nodeName: shared-2
      pool: {name: shared-2, generation: 1, resourceSliceCount: 1}
      devices: *devices
---
# What a user writes begins here. Each pod gets a claim of its own from this template.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: half-gpu}
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: gpu.example.com
            capacity: {requests: {memory: 40Gi}}
---
apiVersion: v1
kind: List
items:
  - &notebook
    apiVersion: v1
    kind: Pod
    metadata: {name: notebook-1}
    spec:
      schedulerName: muster
      terminationGracePeriodSeconds: 0 # Lets a deletion finish on a node without a kubelet.
      resourceClaims:
        - {name: gpu, resourceClaimTemplateName: half-gpu}
      containers:
        - name: notebook
          image: busybox
          command: [sleep, infinity]
          resources:
            requests: {cpu: "2", memory: 8Gi}
            claims: [{name: gpu}]
  - {<<: *notebook, metadata: {name: notebook-2}}
  - {<<: *notebook, metadata: {name: notebook-3}}
  - {<<: *notebook, metadata: {name: notebook-4}}
