---
# Shows the table, without connecting to any host.
- name: Plan
  ansible.builtin.import_playbook: parts/plan.yml
  vars: {__kubehosts_playbook: preview}

- name: Sum up
  ansible.builtin.import_playbook: parts/summary.yml
