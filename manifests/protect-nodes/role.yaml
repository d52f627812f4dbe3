# What protectHeldNodes needs. RBAC cannot limit a patch to annotations, so the base does not grant this.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-protect-nodes
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-protect-nodes
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: muster-protect-nodes}
subjects:
  - {kind: ServiceAccount, name: muster, namespace: kube-system}
