---
- name: Plan, write, and sum up even if that fails
  vars: {__kubehosts_intent: write}
  block:
    - name: Plan
      ansible.builtin.import_tasks: plan.yml

    - name: Update the hosts file and the pods' copies
      kubehosts.cluster.visit: {stages: [write, refresh]}

    - name: Finish
      ansible.builtin.import_tasks: _after_visits.yml
  always:
    - name: Sum up
      ansible.builtin.import_tasks: _summary.yml
