---
- name: Sum up
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'everyone') }}"
  strategy: linear
  gather_facts: false
  any_errors_fatal: true  # After a failure, no later play runs on any host.
  vars_files: [always.yml]
  tasks:
    - name: Report
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: _report}
      tags: ["{{ __kubehosts_always }}"]
    - name: Give the verdict
      tags: ["{{ __kubehosts_always }}"]
      block:
        - name: Fail each host that has an error
          ansible.builtin.fail:
            msg: "{{ __kubehosts_report.failures[inventory_hostname] }}"  # The summary below says what to do.
          delegate_to: localhost
          run_once: "{{ not __kubehosts_report.failures }}"
          when: inventory_hostname in __kubehosts_report.failures
      always:
        - name: Summary
          kubehosts.cluster.summary:
            text: "{{ __kubehosts_report.summary }}"
          delegate_to: localhost
          run_once: true
