---
- name: Summary
  kubehosts.cluster.summary:
  delegate_to: localhost
  run_once: true  # noqa: run-once[task] Under the free strategy, the last host sums up.
