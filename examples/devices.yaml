# Dynamic Resource Allocation on the nodes of nodes.yaml. A driver would publish the class and the slices.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.example.com}
spec:
  selectors:
    - cel: {expression: device.driver == "gpu.example.com"}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: gpu-1}
spec:
  driver: gpu.example.com
  nodeName: gpu-1
  pool: {name: gpu-1, generation: 1, resourceSliceCount: 1}
  devices:
    - {name: gpu-0, attributes: {numa: {int: 0}}, capacity: {memory: {value: 40Gi}}}
    - {name: gpu-1, attributes: {numa: {int: 0}}, capacity: {memory: {value: 40Gi}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: gpu-2}
spec:
  driver: gpu.example.com
  nodeName: gpu-2
  pool: {name: gpu-2, generation: 1, resourceSliceCount: 1}
  devices:
    - {name: gpu-0, attributes: {numa: {int: 0}}, capacity: {memory: {value: 80Gi}}}
    - {name: gpu-1, attributes: {numa: {int: 1}}, capacity: {memory: {value: 80Gi}}}
    - {name: gpu-2, attributes: {numa: {int: 1}}, capacity: {memory: {value: 80Gi}}}
---
# Two GPUs of 80 GiB on one NUMA node: only gpu-1 and gpu-2 of node gpu-2 will do.
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: two-large-gpus}
spec:
  devices:
    requests:
      - name: gpus
        exactly:
          deviceClassName: gpu.example.com
          count: 2
          selectors:
            - cel: {expression: 'device.capacity["gpu.example.com"].memory.compareTo(quantity("80Gi")) >= 0'}
    constraints:
      - matchAttribute: gpu.example.com/numa
---
apiVersion: v1
kind: Pod
metadata: {name: inference}
spec:
  schedulerName: muster
  terminationGracePeriodSeconds: 0 # Lets a deletion finish on a node without a kubelet.
  resourceClaims:
    - {name: gpus, resourceClaimName: two-large-gpus}
  containers:
    - name: server
      image: registry.k8s.io/pause:3.10
      resources:
        claims: [{name: gpus}]
