"""The guard as a run sees it: what is stored for it, its systemd unit, and what it says of itself."""
