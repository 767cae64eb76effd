"""A virtual machine with a kernel of its own, for what containers can't show."""
