---
- name: Plan
  ansible.builtin.import_playbook: parts/plan.yml
  vars: {__kubehosts_playbook: uninstall}

- name: Remove the block from every node's file, and from cloud-init's template
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'to_visit') }}"
  gather_facts: false
  ignore_errors: true  # The last play fails each host that has an error.
  tasks:
    - name: Update the hosts file
      kubehosts.cluster.visit:
      tags: always

- name: Clean up the cluster
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'to_check') }}"
  strategy: linear
  gather_facts: false
  ignore_errors: true  # The last play fails each host that has an error.
  tasks:
    - name: Remove the cluster's table, if it has one
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: _finish}
      tags: always

    - name: Take our entries out of CoreDNS
      kubehosts.cluster.publish_dns:
      delegate_to: "{{ lookup('kubehosts.cluster.play_hosts', 'for_dns') }}"
      run_once: true

- name: Sum up
  ansible.builtin.import_playbook: parts/summary.yml
