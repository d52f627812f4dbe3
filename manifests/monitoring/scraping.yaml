apiVersion: v1
kind: Service
metadata:
  name: muster
  namespace: kube-system
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: muster, app.kubernetes.io/instance: muster}
  ports:
    - {name: https, port: 10259, targetPort: https}
---
# Prometheus sends the token of this account, which can only read metrics, and not its own.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: muster-metrics-reader
  namespace: kube-system
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: muster-metrics-reader
  namespace: kube-system
  annotations: {kubernetes.io/service-account.name: muster-metrics-reader}
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-metrics-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: muster-metrics-reader}
subjects:
  - {kind: ServiceAccount, name: muster-metrics-reader, namespace: kube-system}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: muster
  namespace: kube-system
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: muster, app.kubernetes.io/instance: muster}
  endpoints:
    - port: https
      scheme: https
      interval: 30s
      tlsConfig:
        ca: {secret: {name: muster-tls, key: ca.crt}}
        serverName: muster.kube-system.svc
      authorization:
        credentials: {name: muster-metrics-reader, key: token}
