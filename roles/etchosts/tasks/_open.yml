---
- name: Plan, unless there is a plan that has not been summed up yet
  ansible.builtin.include_tasks: plan.yml
  when: __kubehosts_plan.run | default('') in ('', __kubehosts_report.run | default(''))
