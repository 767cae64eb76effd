---
- name: Plan
  ansible.builtin.import_tasks: plan.yml

- name: Write, and sum up even if that fails
  block:
    - name: Update the hosts file and the pods' copies
      kubehosts.cluster.visit: {stages: [write, refresh]}
  always:
    - name: Sum up
      ansible.builtin.import_tasks: _summary.yml
