# A pod that waits until its gate is removed, as a quota controller such as Kueue would do:
#   kubectl patch pod report --type=merge --patch '{"spec":{"schedulingGates":null}}'
apiVersion: v1
kind: Pod
metadata:
  name: report
spec:
  schedulerName: muster
  schedulingGates:
    - name: example.com/quota
  terminationGracePeriodSeconds: 0 # Lets a deletion finish on a node without a kubelet.
  containers:
    - name: report
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: "1", memory: 1Gi}
