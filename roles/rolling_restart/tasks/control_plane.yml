---
- name: Have a plan
  ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: _open}

- name: Restart control planes
  ansible.builtin.include_tasks: _control_plane.yml
