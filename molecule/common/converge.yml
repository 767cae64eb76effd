---
- name: Run the real playbook
  ansible.builtin.import_playbook: ../../playbooks/scale.yml
