---
# Included, so that a `when` that is false on the first host does not skip the run_once tasks for all.
- name: Plan, unless there is a plan that has not been summed up yet
  ansible.builtin.include_tasks: plan.yml
  vars: {__kubehosts_step: resume}
