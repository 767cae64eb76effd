---
- name: Show the table, without connecting to any host
  ansible.builtin.import_playbook: parts/summary.yml
  vars: {__kubehosts_playbook: preview}
