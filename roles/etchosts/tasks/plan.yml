---
- name: Derive the table from the whole inventory
  kubehosts.cluster.step:
    do: plan
    playbook: "{{ __kubehosts_playbook | default(omit) }}"
  delegate_to: localhost
  run_once: true  # noqa: run-once[task] Under the free strategy, the first host derives and the others reuse it.
  register: __kubehosts_plan

- name: Ask for what the inventory lacks
  kubehosts.cluster.step:
    do: gather
    job: "{{ __kubehosts_job }}"
  loop: "{{ __kubehosts_plan.shares[inventory_hostname] | default(__kubehosts_plan.jobs) | default([]) }}"
  loop_control:
    loop_var: __kubehosts_job
    label: "{{ __kubehosts_job.host }}"
  delegate_to: "{{ __kubehosts_job.host }}"
  delegate_facts: true
  # A task that every host skips costs the controller nearly as much as one that every host runs.
  run_once: "{{ not __kubehosts_plan.shares | default(false) }}"  # noqa: run-once[task]
