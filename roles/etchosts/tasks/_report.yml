---
- name: Make the report from every node's log
  kubehosts.cluster.report:
    plan: "{{ __kubehosts_plan.whole | default('') }}"
  delegate_to: localhost
  run_once: &once "{{ __kubehosts_plan.linear_strategy | default(true) }}"  # noqa: run-once[task]
  register: __kubehosts_report

- name: Hand it to AWX as a statistic
  ansible.builtin.set_stats:
    data: {kubehosts: "{{ __kubehosts_report.json | from_json }}"}
    aggregate: false
  delegate_to: localhost
  run_once: *once  # noqa: run-once[task]
  when: __kubehosts_report.json is defined
