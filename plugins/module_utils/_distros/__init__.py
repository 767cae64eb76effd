"""What is known about each Kubernetes distribution, and which of them this node runs."""
