---
# Each task adds its result to the node's log. A failure is logged too, and the last play fails that node.
- name: Plan
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'everyone') }}"
  strategy: linear
  gather_facts: false
  vars: {__kubehosts_playbook: uninstall}
  vars_files: [parts/always.yml]
  tasks:
    - name: Select the stages by their tags
      run_once: true
      delegate_to: localhost
      block:
        - name: Begin with no stage
          ansible.builtin.set_fact: {__kubehosts_stages: []}
          tags: ["{{ __kubehosts_always }}"]
        - name: Select the removal
          ansible.builtin.set_fact: {__kubehosts_stages: "{{ __kubehosts_stages + ['write', 'dns'] }}"}
    - name: Derive the table
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: plan}
      tags: ["{{ __kubehosts_always }}"]

- name: Remove the block from every node's file, and from cloud-init's template
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'nodes', stages=['write']) }}"
  gather_facts: false
  vars_files: [parts/always.yml]
  tasks:
    - name: Update the hosts file
      kubehosts.cluster.visit:
        plan: "{{ __kubehosts_plan.brief | default('') }}"
        log: "{{ __kubehosts_node.log | default('') }}"
        stages: "{{ __kubehosts_stages | default([]) }}"
      register: __kubehosts_node
      tags: ["{{ __kubehosts_always }}"]

- name: Take our entries out of CoreDNS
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
