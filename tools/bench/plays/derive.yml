---
- name: Derive the table, and do nothing with it
  hosts: all
  gather_facts: false
  tasks:
    - name: Derive
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: plan}
      tags: derive
    - name: For comparison, only read one variable of each host
      ansible.builtin.debug: {msg: "{{ groups.all | map('extract', hostvars, 'ip') | list | length }}"}
      tags: read
    - name: Give a run that skips both a task too
      ansible.builtin.debug: {msg: done}
