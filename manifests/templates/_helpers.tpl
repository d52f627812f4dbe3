{{/* The name of the objects, of the Lease and of the Prometheus job. */}}
{{- define "muster.name" -}}
{{- if contains "muster" .Release.Name }}{{ .Release.Name }}{{ else }}{{ .Release.Name }}-muster{{ end -}}
{{- end }}

{{- define "muster.labels" -}}
{app.kubernetes.io/name: muster, app.kubernetes.io/instance: {{ quote .Release.Name }}}
{{- end }}

{{- define "muster.config" -}}
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
{{- with omit .Values.config "apiVersion" "kind" }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* The Secret of the serving certificate; empty if no client needs to verify one. */}}
{{- define "muster.tlsSecret" -}}
{{- if .Values.tlsSecretName }}{{ .Values.tlsSecretName }}
{{- else if or .Values.monitoring.enabled .Values.grpcPort }}{{ include "muster.name" . }}-tls
{{- end -}}
{{- end }}
