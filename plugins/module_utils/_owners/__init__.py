"""The other programs that own the hosts file, and how to go through them."""
