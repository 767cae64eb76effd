---
- name: Ask a host, or have it work on the cluster's table
  kubehosts.cluster.errand: {errand: "{{ __kubehosts_errand }}"}
  loop: "{{ query('kubehosts.cluster.due', 'own_errands') }}"
  loop_control:
    loop_var: __kubehosts_errand
    label: "{{ __kubehosts_errand.purpose }}: {{ __kubehosts_errand.host }}"
  delegate_to: "{{ __kubehosts_errand.host }}"
  delegate_facts: true

- name: Go on with the answers
  kubehosts.cluster.plan: {step: advance, intent: "{{ __kubehosts_intent | default('') }}"}
  delegate_to: localhost
  run_once: true  # noqa: run-once[task] Under the free strategy, the first host does the work for all.

- name: Run the errands that the answers lead to
  ansible.builtin.include_tasks: _errands.yml
  when: query('kubehosts.cluster.due', 'errands') | length > 0
  run_once: "{{ not query('kubehosts.cluster.due', 'errands') }}"  # noqa: run-once[task]
