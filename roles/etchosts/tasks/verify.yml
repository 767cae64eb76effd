---
- name: Have a plan
  ansible.builtin.import_tasks: _resume.yml

- name: Check that the names resolve
  kubehosts.cluster.visit: {stages: [verify]}

- name: Have each apiserver reach every kubelet
  kubehosts.cluster.check_apiserver:
