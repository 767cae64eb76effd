---
- name: Restart workers' kubelets if asked to
  kubehosts.cluster.step:
    do: restart_worker
  # Ansible would end the whole run at a value that is no number. The step refuses one, before any restart.
  throttle: "{{ rolling_restart_batch | int(5) }}"
