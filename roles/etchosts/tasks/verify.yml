---
- name: Check that the names resolve
  kubehosts.cluster.step:
    do: verify
