---
# etcd 3.4 has only /health, which fails without a quorum. As a liveness probe it would restart a cut-off member.
spec:
  containers:
    - name: etcd
      livenessProbe: null
      startupProbe: null
      readinessProbe: null
      # With one thread, an idle Go program wakes far less often.
      env: [{name: GOMAXPROCS, value: "1"}]
