"""The guard's own program. It runs from a zipapp, without Ansible."""
