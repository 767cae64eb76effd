---
- name: Decide again if a node knew more, and do what is left after the visits
  ansible.builtin.include_tasks: "_{{ __kubehosts_step_due }}.yml"
  loop: "{{ query('kubehosts.cluster.due', 'review', 'finish') }}"
  loop_control:
    loop_var: __kubehosts_step_due
  # A task that every host skips costs the controller nearly as much as one that every host runs.
  run_once: "{{ not query('kubehosts.cluster.due', 'review', 'finish') }}"  # noqa: run-once[task]
