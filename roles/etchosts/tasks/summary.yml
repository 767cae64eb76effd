---
- name: Make the report
  kubehosts.cluster.step:
    do: report
    playbook: "{{ __kubehosts_playbook | default(omit) }}"
  delegate_to: localhost
  run_once: true  # noqa: run-once[task] Under the free strategy, only the last host to get here does it.

# When a run fails, Ansible points at this task. It only gives the verdict:
# the summary that it prints says what is wrong, and what to do.
- name: Summary
  kubehosts.cluster.step:
    do: summary
    playbook: "{{ __kubehosts_playbook | default(omit) }}"
  delegate_to: localhost
  run_once: true  # noqa: run-once[task]
