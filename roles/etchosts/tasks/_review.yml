---
- name: Decide the table again, with the lines that nodes have held
  kubehosts.cluster.plan: {step: review, intent: "{{ __kubehosts_intent | default('') }}"}
  delegate_to: localhost
  run_once: true  # noqa: run-once[task] Under the free strategy, the first host does the work for all.

- name: Run its errands
  ansible.builtin.import_tasks: _if_errands.yml

- name: Visit the nodes again that this concerns
  kubehosts.cluster.visit: {again: true}
