---
# The tag of the tasks without which a failed run would exit 0. It is `always`, but `--skip-tags always` keeps it.
# It goes on tasks: ansible-core 2.18 does not template the tags of a play.
__kubehosts_always: "{{ ansible_run_tags | difference(ansible_skip_tags) if 'always' in ansible_skip_tags else 'always' }}"
