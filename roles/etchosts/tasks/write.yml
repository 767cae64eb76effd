---
- name: Update the hosts file
  kubehosts.cluster.step:
    do: write
