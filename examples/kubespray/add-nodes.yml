---
# Copy this file to the root of your Kubespray clone, and run it in place of Kubespray's scale.yml, without --limit:
#   ansible-playbook -i inventory/mycluster/inventory.ini add-nodes.yml -b
- name: Publish the names before the join
  hosts: "{{ groups | kubehosts.cluster.nodes }}"
  gather_facts: false
  any_errors_fatal: true
  roles:
    - role: kubehosts.cluster.etchosts
      tags: etchosts

- name: Join the new nodes with Kubespray
  ansible.builtin.import_playbook: playbooks/scale.yml

- name: Get the names to the pods and apiservers, and verify
  ansible.builtin.import_playbook: kubehosts.cluster.scale
