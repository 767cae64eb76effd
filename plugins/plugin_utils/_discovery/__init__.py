"""The inventory plugin's parts: the cluster's Nodes, and the hosts that earlier sources gave."""
