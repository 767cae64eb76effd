"""The guard, a service that mends the hosts file between runs: its state, its installation and its account."""
