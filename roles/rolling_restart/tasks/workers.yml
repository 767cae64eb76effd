---
- name: Have a plan
  ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: _resume}

- name: Restart workers
  ansible.builtin.import_tasks: _workers.yml
