---
- name: Refresh host-network pods
  kubehosts.cluster.step:
    do: refresh
