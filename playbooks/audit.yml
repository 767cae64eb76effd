---
- name: Plan
  ansible.builtin.import_playbook: parts/plan.yml
  vars: {__kubehosts_playbook: audit}

- name: Look at every node's file, resolver and pods, and change nothing
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'to_visit') }}"
  gather_facts: false
  ignore_errors: true  # The last play fails each host that has an error.
  tasks:
    - name: Check that the names resolve
      kubehosts.cluster.visit:
      tags: always

- name: Decide again and look again, if a node knew more
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'to_review') }}"
  strategy: linear
  gather_facts: false
  ignore_errors: true  # The last play fails each host that has an error.
  tasks:
    - name: Review
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: _review}
      tags: always

- name: Check the control planes
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'to_check') }}"
  strategy: linear
  gather_facts: false
  ignore_errors: true  # The last play fails each host that has an error.
  tasks:
    - name: Have each apiserver reach every kubelet
      kubehosts.cluster.check_apiserver:

    - name: Check the names in CoreDNS, if it has them or should
      kubehosts.cluster.publish_dns:
      delegate_to: "{{ lookup('kubehosts.cluster.play_hosts', 'for_dns') }}"
      run_once: true

- name: Sum up
  ansible.builtin.import_playbook: parts/summary.yml
