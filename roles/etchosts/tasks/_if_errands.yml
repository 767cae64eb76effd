---
- name: Run the plan's errands, if it has any
  ansible.builtin.include_tasks: _errands.yml
  when: query('kubehosts.cluster.due', 'errands') | length > 0
  # A task that every host skips costs the controller nearly as much as one that every host runs.
  run_once: "{{ not query('kubehosts.cluster.due', 'errands') }}"  # noqa: run-once[task]
