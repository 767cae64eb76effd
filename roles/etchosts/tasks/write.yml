---
- name: Write
  vars: {__kubehosts_intent: write}
  block:
    - name: Have a plan
      ansible.builtin.import_tasks: _resume.yml

    - name: Update the hosts file
      kubehosts.cluster.visit: {stages: [write]}

    - name: Finish
      ansible.builtin.import_tasks: _after_visits.yml
