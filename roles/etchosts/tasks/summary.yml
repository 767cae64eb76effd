---
- name: Have a plan
  ansible.builtin.import_tasks: _resume.yml

- name: Sum up
  ansible.builtin.include_tasks: _summary.yml
