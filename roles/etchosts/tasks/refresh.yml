---
- name: Have a plan
  ansible.builtin.import_tasks: _open.yml

- name: Refresh host-network pods
  ansible.builtin.include_tasks: _visit.yml
  vars: {__kubehosts_stage: refresh}
