---
# Included, so that a `when` that is false on the first host does not skip the run_once tasks for all.
- name: Restart what is stale
  ansible.builtin.include_tasks: _main.yml
