---
- name: Plan
  ansible.builtin.import_tasks: plan.yml

- name: Write, and sum up even if that fails
  block:
    - name: Update the hosts file and the pods' copies
      kubehosts.cluster.visit: {stages: [write, refresh]}

    - name: Update the cluster's copy of the table
      ansible.builtin.import_tasks: _share.yml
  always:
    - name: Sum up
      ansible.builtin.import_tasks: _summary.yml
