---
- name: Have a plan
  ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: _open}

- name: Restart workers
  ansible.builtin.include_tasks: _workers.yml
