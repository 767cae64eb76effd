---
- name: Restart workers' kubelets if asked to
  kubehosts.cluster.restart_worker:
    plan: "{{ __kubehosts_plan.brief | default('') }}"
    log: "{{ __kubehosts_node.log | default('') }}"
  register: __kubehosts_node
  # Ansible would end the whole run at a value that is no number. The action refuses one, before any restart.
  throttle: "{{ rolling_restart_batch | int(5) }}"
