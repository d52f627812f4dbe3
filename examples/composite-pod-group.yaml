# Two PodGroups that start together or not at all. It needs a Kubernetes 1.37 API server with the feature gates
# GenericWorkload and CompositePodGroup, and with scheduling.k8s.io/v1beta1 and v1alpha3 in --runtime-config.
apiVersion: scheduling.k8s.io/v1alpha3
kind: CompositePodGroup
metadata:
  name: serve
spec:
  workloadRef: {workloadName: llm, templateName: root}
  schedulingPolicy:
    gang: {minGroupCount: 2}
---
apiVersion: scheduling.k8s.io/v1beta1
kind: PodGroup
metadata:
  name: serve-prefill
spec:
  parentCompositePodGroupName: serve
  workloadRef: {workloadName: llm, templateName: prefill}
  schedulingPolicy:
    gang: {minCount: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: serve-prefill-0
spec:
  schedulerName: muster
  schedulingGroup: {podGroupName: serve-prefill}
  containers:
    - name: worker
      image: registry.k8s.io/pause:3.10
      resources:
        limits: {nvidia.com/gpu: 8}
---
apiVersion: scheduling.k8s.io/v1beta1
kind: PodGroup
metadata:
  name: serve-decode
spec:
  parentCompositePodGroupName: serve
  workloadRef: {workloadName: llm, templateName: decode}
  schedulingPolicy:
    gang: {minCount: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: serve-decode-0
spec:
  schedulerName: muster
  schedulingGroup: {podGroupName: serve-decode}
  containers:
    - name: worker
      image: registry.k8s.io/pause:3.10
      resources:
        limits: {nvidia.com/gpu: 8}
