---
- name: Ask for facts or for the cluster's Nodes
  kubehosts.cluster.gather: {question: "{{ __kubehosts_question }}"}
  loop: "{{ query('kubehosts.cluster.questions', inventory_hostname) }}"
  loop_control:
    loop_var: __kubehosts_question
    label: "{{ __kubehosts_question.host }}"
  delegate_to: "{{ __kubehosts_question.host }}"
  delegate_facts: true
  # A task that every host skips costs the controller nearly as much as one that every host runs.
  run_once: "{{ not query('kubehosts.cluster.questions') }}"  # noqa: run-once[task]

- name: Complete the table with the answers
  kubehosts.cluster.plan: {step: complete}
  delegate_to: localhost
  run_once: true  # noqa: run-once[task] Under the free strategy, the first host does the work for all.
