---
- name: Create the scenario's nodes
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Have the lab create them
      ansible.builtin.command:
        argv:
          - "{{ ansible_playbook_python }}"
          - -m
          - tools.lab
          - create
          - "{{ lookup('ansible.builtin.env', 'MOLECULE_SCENARIO_NAME') }}"
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
