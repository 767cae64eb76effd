"""What the actions and lookups need of Ansible's controller."""
