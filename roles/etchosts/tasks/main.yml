---
- name: Plan
  ansible.builtin.import_tasks: plan.yml

- name: Write
  ansible.builtin.import_tasks: write.yml

- name: Sum up
  ansible.builtin.import_tasks: summary.yml
