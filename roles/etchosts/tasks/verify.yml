---
- name: Have a plan
  ansible.builtin.import_tasks: _resume.yml

- name: Check that the names resolve
  kubehosts.cluster.visit: {stages: [verify]}

- name: Check the cluster's copy of the table
  ansible.builtin.import_tasks: _share.yml

- name: Have each apiserver reach every kubelet
  kubehosts.cluster.check_apiserver:
