---
- name: Have a plan
  ansible.builtin.import_tasks: _open.yml

- name: Refresh an apiserver that is still stale
  ansible.builtin.include_tasks: _visit.yml
  vars: {__kubehosts_stage: refresh_apiserver}
