---
# Each task adds its result to the node's log. A failure is logged too, and the last play fails that node.
- name: Plan
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'everyone') }}"
  strategy: linear
  gather_facts: false
  vars: {__kubehosts_playbook: audit}
  vars_files: [parts/always.yml]
  tasks:
    - name: Select the stages by their tags
      run_once: true
      delegate_to: localhost
      block:
        - name: Begin with no stage
          ansible.builtin.set_fact: {__kubehosts_stages: []}
          tags: ["{{ __kubehosts_always }}"]
        - name: Select the checks
          ansible.builtin.set_fact: {__kubehosts_stages: "{{ __kubehosts_stages + ['verify', 'dns'] }}"}
    - name: Derive the table
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: plan}
      tags: ["{{ __kubehosts_always }}"]

- name: Look at every node's file, resolver and pods, and change nothing
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'nodes', stages=['verify']) }}"
  gather_facts: false
  vars_files: [parts/always.yml]
  tasks:
    - name: Check that the names resolve
      kubehosts.cluster.visit:
        plan: "{{ __kubehosts_plan.brief | default('') }}"
        log: "{{ __kubehosts_node.log | default('') }}"
        stages: "{{ __kubehosts_stages | default([]) }}"
      register: __kubehosts_node
      tags: ["{{ __kubehosts_always }}"]

- name: Ask the apiservers
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'control_planes', stages=['verify']) }}"
  gather_facts: false
  tasks:
    - name: Have each apiserver reach every kubelet
      kubehosts.cluster.check_apiserver:
        plan: "{{ __kubehosts_plan.brief | default('') }}"
        log: "{{ __kubehosts_node.log | default('') }}"
      register: __kubehosts_node

- name: Ask CoreDNS, with etchosts_coredns
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'dns', stages=['dns']) }}"
  gather_facts: false
  tasks:
    - name: Have one control plane see to CoreDNS
      kubehosts.cluster.publish_dns:
        plan: "{{ __kubehosts_plan.brief | default('') }}"
        log: "{{ __kubehosts_node.log | default('') }}"
      register: __kubehosts_node
      throttle: 1

- name: Sum up
  ansible.builtin.import_playbook: parts/summary.yml
