{{- $secret := include "muster.tlsSecret" . }}
{{- if and $secret (not .Values.tlsSecretName) }}
{{- $name := include "muster.name" . }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ include "muster.labels" . }}
type: kubernetes.io/tls
{{- /* An upgrade keeps the certificate that clients trust already. */}}
{{- with (lookup "v1" "Secret" .Release.Namespace $secret).data }}
data: {{ toJson . }}
{{- else }}
{{- $hosts := list "localhost" }}
{{- range $service := list $name (printf "%s-grpc" $name) }}
{{- $hosts = append $hosts (printf "%s.%s.svc" $service $.Release.Namespace) }}
{{- end }}
{{- $authority := genCA "muster-ca" 3650 }}
{{- $certificate := genSignedCert $name (list "127.0.0.1") $hosts 3650 $authority }}
data:
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
{{- end }}
{{- end }}
