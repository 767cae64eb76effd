"""The guard: a service that mends the hosts file between runs. It runs from a zipapp, without Ansible."""
