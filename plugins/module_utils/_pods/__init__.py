"""The hosts files of the node's host-network pods."""
