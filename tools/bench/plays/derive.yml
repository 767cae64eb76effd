---
- name: Derive the table, and do nothing with it
  hosts: all
  gather_facts: false
  tasks:
    - name: Derive
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: plan}
      tags: derive
    - name: Give a run that skips it a task too
      ansible.builtin.debug: {msg: done}
