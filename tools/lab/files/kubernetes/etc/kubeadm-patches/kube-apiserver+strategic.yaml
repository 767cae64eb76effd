---
# Tests tell a restart by the process ID, so a busy machine or a cut-off etcd must not cause one.
spec:
  containers:
    - name: kube-apiserver
      livenessProbe:
        failureThreshold: 60
      readinessProbe:
        periodSeconds: 10
