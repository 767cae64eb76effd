---
- name: Have a plan
  ansible.builtin.import_tasks: _open.yml

- name: Update the hosts file
  ansible.builtin.include_tasks: _visit.yml
  vars: {__kubehosts_stage: write}
