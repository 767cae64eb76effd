---
- name: Have a plan
  ansible.builtin.import_tasks: _resume.yml

- name: Refresh an apiserver that is still stale
  kubehosts.cluster.visit: {stages: [refresh_apiserver]}
