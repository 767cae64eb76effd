---
- name: Remove the block from every node
  hosts: "{{ groups | kubehosts.cluster.nodes }}"
  gather_facts: false
  ignore_errors: true  # The summary gives the exit code.
  ignore_unreachable: true
  vars: {__kubehosts_playbook: uninstall}
  tasks:
    - name: Find the nodes
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: plan}
    - name: Remove it from the file and from cloud-init's template
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: write}

- name: Sum up
  ansible.builtin.import_playbook: parts/summary.yml
  vars: {__kubehosts_playbook: uninstall}
