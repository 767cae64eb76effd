---
- name: Verify
  vars: {__kubehosts_intent: verify}
  block:
    - name: Have a plan
      ansible.builtin.import_tasks: _resume.yml

    - name: Check that the names resolve
      kubehosts.cluster.visit: {stages: [verify]}

    - name: Check again if a node knew more
      ansible.builtin.import_tasks: _after_visits.yml

    - name: Have each apiserver reach every kubelet
      kubehosts.cluster.check_apiserver:
