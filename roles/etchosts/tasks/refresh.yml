---
- name: Have a plan
  ansible.builtin.import_tasks: _resume.yml

- name: Refresh host-network pods
  kubehosts.cluster.visit: {stages: [refresh]}
