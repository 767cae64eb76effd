"""From the inventory to the plan of a run. Nothing here knows Ansible's objects."""
