---
- name: See what is left to do
  kubehosts.cluster.plan: {step: advance, intent: finish}
  delegate_to: localhost
  run_once: true  # noqa: run-once[task] Under the free strategy, the first host does the work for all.

- name: Do that
  ansible.builtin.import_tasks: _if_errands.yml
  vars: {__kubehosts_intent: finish}
