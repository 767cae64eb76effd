---
# A restart of kubelet is followed by a wait of one probe period, which kubeadm sets to 10 s.
spec:
  containers:
    - name: kube-scheduler
      startupProbe:
        periodSeconds: 1
        failureThreshold: 240
      livenessProbe: null
      readinessProbe: null
      env: [{name: GOMAXPROCS, value: "1"}]
