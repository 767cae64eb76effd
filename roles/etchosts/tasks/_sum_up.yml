---
- name: Report
  ansible.builtin.import_tasks: _report.yml

- name: Summary
  kubehosts.cluster.summary:
    text: "{{ __kubehosts_report.summary }}"
  delegate_to: localhost
  run_once: "{{ __kubehosts_plan.linear_strategy }}"  # noqa: run-once[task]
  when: __kubehosts_report.summary is defined
