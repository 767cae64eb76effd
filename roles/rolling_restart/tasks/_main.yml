---
- name: Find the other control planes
  ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: plan}

- name: Restart, and sum up even if that fails
  block:
    - name: Restart control planes
      ansible.builtin.import_tasks: _control_plane.yml
    - name: Restart workers
      ansible.builtin.import_tasks: _workers.yml
  always:
    - name: Sum up
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: _summary}
