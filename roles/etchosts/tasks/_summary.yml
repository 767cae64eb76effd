---
- name: Summary
  kubehosts.cluster.summary:
  delegate_to: localhost
  run_once: true  # noqa: run-once[task] Under the free strategy, the last host sums up.
  register: __kubehosts_summary

- name: Fail for an error that no host has failed for
  ansible.builtin.fail:
    msg: "{{ __kubehosts_summary.fails_because }}"
  when: __kubehosts_summary.fails_because is defined
  run_once: true  # noqa: run-once[task] Under the free strategy, only the last host has the summary.
