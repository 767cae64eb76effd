---
- name: Restart kubelet and apiserver, one control plane at a time
  kubehosts.cluster.roll:
  throttle: 1
