---
- name: Restart workers' kubelets if asked to
  kubehosts.cluster.step:
    do: restart_worker
  throttle: "{{ rolling_restart_batch }}"
