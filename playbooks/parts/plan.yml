---
- name: Plan
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'everyone') }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Derive the table from the whole inventory
      kubehosts.cluster.plan: {playbook: "{{ __kubehosts_playbook }}"}
      # It asks this host for the cluster's Nodes.
      delegate_to: "{{ lookup('kubehosts.cluster.play_hosts', 'first_control_plane') }}"
      run_once: true
      tags: always

- name: Ask hosts for what the decision lacks, if it lacks anything
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'to_ask') }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Ask
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: _errands}
      tags: always
