"""What Linux and systemd say about this node."""
