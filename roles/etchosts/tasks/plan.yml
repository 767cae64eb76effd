---
- name: Derive the table from the whole inventory
  kubehosts.cluster.plan: &run
    playbook: "{{ __kubehosts_playbook | default('role') }}"
    stages: "{{ __kubehosts_stages if __kubehosts_playbook is defined else [] }}"
    uses: "{{ __kubehosts_plan.uses | default({}) }}"
  delegate_to: localhost
  run_once: true  # noqa: run-once[task] Under the free strategy, the first host derives and the others reuse it.
  register: __kubehosts_draft

- name: Ask for what the inventory lacks
  kubehosts.cluster.gather:
    run: "{{ __kubehosts_draft.run }}"
    question: "{{ __kubehosts_question }}"
  loop: "{{ __kubehosts_draft.shares[inventory_hostname] | default(__kubehosts_draft.questions) | default([]) }}"
  loop_control:
    loop_var: __kubehosts_question
    label: "{{ __kubehosts_question.host }}"
  delegate_to: "{{ __kubehosts_question.host }}"
  delegate_facts: true
  # A task that every host skips costs the controller nearly as much as one that every host runs.
  run_once: "{{ __kubehosts_draft.linear_strategy | default(true) and not __kubehosts_draft.shares | default(false) }}"  # noqa: run-once[task]
  register: __kubehosts_gathered

- name: Complete the table with every host's answers
  kubehosts.cluster.plan:
    <<: *run
    draft: "{{ __kubehosts_draft }}"
  delegate_to: localhost
  run_once: "{{ __kubehosts_draft.linear_strategy | default(true) }}"  # noqa: run-once[task]
  register: __kubehosts_plan
