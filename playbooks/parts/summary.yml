---
# Runs once, on the controller. `localhost` alone would be skipped under --limit, and `all` with an empty inventory.
- name: Sum up
  hosts: all:localhost
  strategy: linear
  gather_facts: false
  tags: always
  tasks:
    - name: Report, and fail if anything went wrong
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: summary}
