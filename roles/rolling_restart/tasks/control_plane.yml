---
- name: Restart kubelet and apiserver if it is stale and the others are ready
  kubehosts.cluster.step:
    do: restart
