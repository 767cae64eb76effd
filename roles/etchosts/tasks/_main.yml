---
- name: Plan
  ansible.builtin.import_tasks: plan.yml

- name: Write, and sum up even if that fails
  block:
    - name: Update the hosts file
      kubehosts.cluster.visit:
        plan: "{{ __kubehosts_plan.brief | default('') }}"
        log: "{{ __kubehosts_node.log | default('') }}"
        stages: [write]  # It also reads the node's own etchosts_ variables.
      register: __kubehosts_node
  always:
    - name: Sum up
      ansible.builtin.import_tasks: _sum_up.yml
