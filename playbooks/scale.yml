---
# Each task adds its result to the node's log. A failure is logged too, and the last play fails that node.
- name: Plan
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'everyone') }}"
  strategy: linear
  gather_facts: false
  vars: {__kubehosts_playbook: scale}
  vars_files: [parts/always.yml]
  tasks:
    - name: Select the stages by their tags
      run_once: true
      delegate_to: localhost
      block:
        - name: Begin with no stage
          ansible.builtin.set_fact: {__kubehosts_stages: []}
          tags: ["{{ __kubehosts_always }}"]
        - name: Select writing the files
          ansible.builtin.set_fact: {__kubehosts_stages: "{{ __kubehosts_stages + ['write'] }}"}
          tags: etchosts
        - name: Select refreshing the pods
          ansible.builtin.set_fact: {__kubehosts_stages: "{{ __kubehosts_stages + ['refresh'] }}"}
          tags: refresh
        - name: Select the restarts
          ansible.builtin.set_fact: {__kubehosts_stages: "{{ __kubehosts_stages + ['restart'] }}"}
          tags: restart
        - name: Select verifying
          ansible.builtin.set_fact: {__kubehosts_stages: "{{ __kubehosts_stages + ['verify'] }}"}
          tags: verify
        - name: Select CoreDNS
          ansible.builtin.set_fact: {__kubehosts_stages: "{{ __kubehosts_stages + ['dns'] }}"}
          tags: dns
    - name: Derive the table
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: plan}
      tags: ["{{ __kubehosts_always }}"]

- name: Write the block, refresh etcd, the CNI and other host-network pods, and verify, in one visit to each node
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'nodes', stages=['write', 'refresh', 'verify']) }}"
  gather_facts: false
  vars_files: [parts/always.yml]
  tasks:
    - name: Update the hosts file
      kubehosts.cluster.visit:
        <<: &node
          plan: "{{ __kubehosts_plan.brief | default('') }}"
          log: "{{ __kubehosts_node.log | default('') }}"
        stages: "{{ __kubehosts_stages | default([]) }}"
      register: __kubehosts_node
      tags: ["{{ __kubehosts_always }}"]

- name: Bring the apiservers up to date
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'control_planes', stages=['restart']) }}"
  gather_facts: false
  tasks:
    - name: Restart kubelet and apiserver if it is stale and the others are ready
      kubehosts.cluster.roll: *node
      register: __kubehosts_node
      throttle: 1
      tags: restart
    - name: Refresh an apiserver that is still stale
      kubehosts.cluster.visit: {<<: *node, stages: [refresh_apiserver]}
      register: __kubehosts_node
      tags: refresh

- name: Restart workers' kubelets, with rolling_restart_workers
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'workers', stages=['restart']) }}"
  gather_facts: false
  tasks:
    - name: Restart them in batches
      ansible.builtin.import_role: {name: kubehosts.cluster.rolling_restart, tasks_from: _workers}
      tags: restart

- name: Have each apiserver reach every kubelet
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'control_planes', stages=['verify']) }}"
  gather_facts: false
  tasks:
    - name: Check that the names resolve
      kubehosts.cluster.check_apiserver: *node
      register: __kubehosts_node
      tags: verify
    - name: Restart an apiserver that is still connected to the wrong kubelet
      kubehosts.cluster.roll: {<<: *node, reconnect: true}
      register: __kubehosts_node
      throttle: 1
      tags: restart
    - name: Check it again
      kubehosts.cluster.check_apiserver: *node
      register: __kubehosts_node
      tags: verify

- name: Publish the table in CoreDNS, with etchosts_coredns
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'dns', stages=['dns']) }}"
  gather_facts: false
  tasks:
    - name: Have one control plane see to CoreDNS
      kubehosts.cluster.publish_dns: *node
      register: __kubehosts_node
      throttle: 1
      tags: dns

- name: Sum up
  ansible.builtin.import_playbook: parts/summary.yml
