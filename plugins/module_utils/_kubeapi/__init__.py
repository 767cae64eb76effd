"""A client of the Kubernetes API that needs only the standard library."""
