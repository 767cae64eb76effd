"""An isolated lab of SSH nodes and a kubeadm cluster on one machine. See docs/contributing.md."""
