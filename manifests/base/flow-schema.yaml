# Keeps the Lease's requests out of the API server's queues for binds and all other work.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: muster-lease
spec:
  priorityLevelConfiguration: {name: leader-election}
  # This goes before Kubernetes' own schema for leader election, which serves only accounts in kube-system.
  matchingPrecedence: 90
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - {kind: ServiceAccount, serviceAccount: {name: muster, namespace: kube-system}}
      resourceRules:
        - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update], namespaces: [kube-system]}
