"""Hosts files as pure functions from bytes to bytes. Nothing here touches the disk."""
