"""The table in CoreDNS."""
