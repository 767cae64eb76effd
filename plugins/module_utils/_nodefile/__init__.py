"""A node's hosts file as both a visit and the guard apply it."""
