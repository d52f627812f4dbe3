{{- $name := include "muster.name" . }}
{{- $namespace := quote .Release.Namespace }}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ $name }}-lease
  labels: {{ include "muster.labels" . }}
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 90
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - {kind: ServiceAccount, serviceAccount: {name: {{ $name }}, namespace: {{ $namespace }}}}
      resourceRules:
        - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update], namespaces: [{{ $namespace }}]}
