---
# Copy this file to the root of your Kubespray clone, and run it in place of Kubespray's scale.yml, without --limit:
#   ansible-playbook -i inventory/mycluster/inventory.ini add-nodes.yml -b
- name: Have Kubespray complete the inventory's groups, which facts.yml does only from 2.29 on
  ansible.builtin.import_playbook: playbooks/boilerplate.yml

- name: Have Kubespray install Python on the new nodes
  ansible.builtin.import_playbook: playbooks/facts.yml

- name: Publish the names before the join
  hosts: "{{ groups | kubehosts.cluster.nodes }}"
  gather_facts: false
  # Ansible would leave a failed host out of Kubespray's plays. The last playbook fails on whatever is still wrong.
  ignore_errors: true
  ignore_unreachable: true
  roles:
    - role: kubehosts.cluster.etchosts
      tags: etchosts

- name: Join the new nodes with Kubespray
  ansible.builtin.import_playbook: playbooks/scale.yml

- name: Get the names to the pods and apiservers, and verify
  ansible.builtin.import_playbook: kubehosts.cluster.scale
