---
- name: Sum up
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'to_sum_up') }}"
  strategy: linear
  gather_facts: false
  # If a host fails here, all of this play's do, and so Ansible runs no later play.
  tasks:
    - name: Give the verdict
      delegate_to: localhost
      tags: always
      block:
        - name: Fail each host that has an error
          kubehosts.cluster.verdict:
      always:
        - name: Summary
          kubehosts.cluster.summary:
          run_once: true
