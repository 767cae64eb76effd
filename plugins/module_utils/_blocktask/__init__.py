"""The body of the module hosts_block."""
