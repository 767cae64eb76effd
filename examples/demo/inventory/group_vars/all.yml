---
# Each node is a scratch file beside the inventory's folder. A real inventory needs none of this.
ansible_connection: local
ansible_python_interpreter: "{{ ansible_playbook_python }}"
etchosts_path: "{{ inventory_dir }}/../nodes/{{ inventory_hostname }}"
