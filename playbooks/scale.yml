---
- name: Plan
  ansible.builtin.import_playbook: parts/plan.yml
  vars: {__kubehosts_playbook: scale}

- name: Write the block, refresh host-network pods, and verify, in one visit to each node
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'to_visit') }}"
  gather_facts: false
  ignore_errors: true  # The last play fails each host that has an error.
  tasks:
    - name: Update the hosts file
      kubehosts.cluster.visit:
      tags: always  # It does what the tags etchosts, refresh and verify select.

# These two share a play, since each play prints two lines even where it has no hosts.
- name: Finish the table, and restart the apiservers that lacked names
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'after_visits') }}"
  strategy: linear
  gather_facts: false
  ignore_errors: true  # The last play fails each host that has an error.
  tasks:
    - name: Finish the table
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: _after_visits}
      tags: always

    - name: Stop here if nothing is stale
      ansible.builtin.meta: end_batch
      when: lookup('kubehosts.cluster.play_hosts', 'to_restart') == lookup('kubehosts.cluster.play_hosts', 'nobody')
      tags: always

    - name: Restart kubelet and apiserver, one control plane at a time
      kubehosts.cluster.roll:
      throttle: 1
      tags: restart

    - name: Restart workers' kubelets, with rolling_restart_workers
      ansible.builtin.import_role: {name: kubehosts.cluster.rolling_restart, tasks_from: _workers}
      tags: restart

    # This shows the visit's tags to --list-tags. On the visit itself, skipping one of them would skip all its stages.
    - name: The tags etchosts and refresh choose what the visit to each node does
      ansible.builtin.meta: end_batch
      tags: [etchosts, refresh]

- name: Check the control planes
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'to_check') }}"
  strategy: linear
  gather_facts: false
  ignore_errors: true  # The last play fails each host that has an error.
  tasks:
    - name: Check, and mend what only a restart can
      tags: verify
      block:
        - name: Have each apiserver reach every kubelet
          kubehosts.cluster.check_apiserver:
          ignore_errors: false
      rescue:
        - name: Restart an apiserver that is still connected to a wrong kubelet, one at a time
          kubehosts.cluster.reconnect:
          throttle: 1

        - name: Have it reach every kubelet again
          kubehosts.cluster.check_apiserver:

    - name: Update the names in CoreDNS, if it has them or should
      kubehosts.cluster.publish_dns:
      delegate_to: "{{ lookup('kubehosts.cluster.play_hosts', 'for_dns') }}"
      run_once: true
      tags: dns

- name: Sum up
  ansible.builtin.import_playbook: parts/summary.yml
