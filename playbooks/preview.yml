---
# Shows the table, without connecting to any host.
- name: Plan
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'everyone') }}"
  strategy: linear
  gather_facts: false
  vars_files: [parts/always.yml]
  tasks:
    - name: Derive the table from the whole inventory
      kubehosts.cluster.plan: {playbook: preview}
      delegate_to: localhost
      run_once: true
      register: __kubehosts_plan
      tags: ["{{ __kubehosts_always }}"]

- name: Sum up
  ansible.builtin.import_playbook: parts/summary.yml
