"""This node's kubelet and apiserver: asking them, and restarting them."""
