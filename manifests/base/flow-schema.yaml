# Keeps the Lease's requests out of the API server's queues for binds and all other work.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: muster-lease
spec:
  priorityLevelConfiguration: {name: leader-election}
  # Kubernetes' own schemas for leader election have 100 and 200, and serve only accounts in kube-system.
  matchingPrecedence: 150
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - {kind: ServiceAccount, serviceAccount: {name: muster, namespace: kube-system}}
      resourceRules:
        - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update], namespaces: [kube-system]}
