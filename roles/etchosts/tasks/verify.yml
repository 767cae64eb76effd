---
- name: Have a plan
  ansible.builtin.import_tasks: _open.yml

- name: Check that the names resolve
  ansible.builtin.include_tasks: _visit.yml
  vars: {__kubehosts_stage: verify}

- name: Check the apiservers
  ansible.builtin.include_tasks: _check_apiserver.yml
