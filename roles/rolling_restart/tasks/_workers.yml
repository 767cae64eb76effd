---
- name: Restart workers' kubelets if asked to
  kubehosts.cluster.restart_worker:
  # The action refuses a value that is no number above 0, before any restart.
  throttle: "{{ [rolling_restart_batch | int(5), 1] | max }}"
