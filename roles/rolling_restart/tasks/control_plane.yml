---
- name: Have a plan
  ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: _resume}

- name: Restart control planes
  ansible.builtin.import_tasks: _control_plane.yml
