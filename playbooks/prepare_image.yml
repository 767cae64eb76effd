---
# For a Packer build, a template, or a machine before its join. It needs no cluster.
- name: Install a guard that follows the cluster's table once kubelet has credentials
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'whole_inventory') }}"
  gather_facts: false
  tasks:
    - name: Prepare the machine
      kubehosts.cluster.prepare:
      tags: always
