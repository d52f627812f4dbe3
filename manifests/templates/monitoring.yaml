{{- if .Values.monitoring.enabled }}
{{- $name := include "muster.name" . }}
{{- $labels := include "muster.labels" . }}
{{- $namespace := quote .Release.Namespace }}
{{- $selected := merge (fromYaml $labels) .Values.monitoring.labels | toJson }}
{{- $alerts := .Files.Get "monitoring/alerts.yaml" | replace `job="muster"` (printf "job=%q" $name) | fromYaml }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ $namespace }}
  labels: {{ $labels }}
spec:
  clusterIP: None
  selector: {{ $labels }}
  ports:
    - {name: https, port: 10259, targetPort: https}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}-metrics-reader
  namespace: {{ $namespace }}
  labels: {{ $labels }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-metrics-reader
  namespace: {{ $namespace }}
  labels: {{ $labels }}
  annotations: {kubernetes.io/service-account.name: {{ $name }}-metrics-reader}
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-metrics-reader
  labels: {{ $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-metrics-reader}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-metrics-reader, namespace: {{ $namespace }}}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ $namespace }}
  labels: {{ $selected }}
spec:
  selector:
    matchLabels: {{ $labels }}
  endpoints:
    - port: https
      scheme: https
      interval: 30s
      tlsConfig:
        ca: {{ .Values.monitoring.ca | default (dict "secret" (dict "name" (include "muster.tlsSecret" .) "key" "ca.crt")) | toJson }}
        serverName: {{ .Values.monitoring.serverName | default (printf "%s.%s.svc" $name .Release.Namespace) | quote }}
      authorization:
        credentials: {name: {{ $name }}-metrics-reader, key: token}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ $namespace }}
  labels: {{ $selected }}
spec:
  {{- toYaml $alerts.spec | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ $namespace }}
  labels: {{ merge (fromYaml $labels) (dict "grafana_dashboard" "1") | toJson }}
data:
  muster.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}
