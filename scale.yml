---
- name: Make every name in the inventory resolve on every node
  ansible.builtin.import_playbook: playbooks/scale.yml
