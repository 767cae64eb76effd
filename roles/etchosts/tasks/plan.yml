---
- name: Derive the table from the whole inventory
  kubehosts.cluster.plan:
    step: "{{ __kubehosts_step | default('begin') }}"
    intent: "{{ __kubehosts_intent | default('') }}"
  # It asks this host for the cluster's Nodes.
  delegate_to: "{{ lookup('kubehosts.cluster.play_hosts', 'first_control_plane') }}"
  run_once: true  # noqa: run-once[task] Under the free strategy, the first host does the work for all.

- name: Ask hosts for what the inventory lacks
  ansible.builtin.import_tasks: _if_errands.yml
