---
- name: Look at every node, and change nothing
  hosts: "{{ groups | kubehosts.cluster.nodes }}"
  gather_facts: false
  ignore_errors: true  # The summary gives the exit code.
  ignore_unreachable: true
  vars: {__kubehosts_playbook: audit}
  tasks:
    - name: Derive the table
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: plan}
    - name: Check the file, the resolver, the pods and the API
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: verify}

- name: Sum up
  ansible.builtin.import_playbook: parts/summary.yml
  vars: {__kubehosts_playbook: audit}
