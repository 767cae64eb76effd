---
- name: Have a plan
  ansible.builtin.import_tasks: _resume.yml

- name: Update the hosts file
  kubehosts.cluster.visit: {stages: [write]}

- name: Update the cluster's copy of the table
  ansible.builtin.import_tasks: _share.yml
