---
- name: Find the other control planes
  ansible.builtin.import_role:
    name: kubehosts.cluster.etchosts
    tasks_from: plan

- name: Restart control planes
  ansible.builtin.import_tasks: control_plane.yml

- name: Restart workers
  ansible.builtin.import_tasks: workers.yml

- name: Sum up
  ansible.builtin.import_role:
    name: kubehosts.cluster.etchosts
    tasks_from: summary
