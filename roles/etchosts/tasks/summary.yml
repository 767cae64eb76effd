---
- name: Have a plan
  ansible.builtin.import_tasks: _open.yml

- name: Sum up
  ansible.builtin.include_tasks: _sum_up.yml
