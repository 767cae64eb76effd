---
- name: Refresh an apiserver that is still stale
  kubehosts.cluster.step:
    do: refresh_apiserver
