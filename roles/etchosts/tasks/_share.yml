---
- name: Store or check the cluster's copy of the table, for guards that follow it
  kubehosts.cluster.share_table: {job: "{{ __kubehosts_job }}"}
  loop: "{{ query('kubehosts.cluster.table_jobs', 'cluster') }}"
  loop_control:
    loop_var: __kubehosts_job
    label: "{{ __kubehosts_job.host }}"
  delegate_to: "{{ __kubehosts_job.host }}"
  run_once: true  # noqa: run-once[task] Under the free strategy, the first host does the work for all.

- name: See that the guards follow that copy
  kubehosts.cluster.share_table: {job: "{{ __kubehosts_job }}"}
  loop: "{{ query('kubehosts.cluster.table_jobs', 'own') }}"
  loop_control:
    loop_var: __kubehosts_job
    label: "{{ __kubehosts_job.host }}"
  delegate_to: "{{ __kubehosts_job.host }}"
  # A task that every host skips costs the controller nearly as much as one that every host runs.
  run_once: "{{ not query('kubehosts.cluster.table_jobs', 'any') }}"  # noqa: run-once[task]
