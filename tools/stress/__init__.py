"""Put hosts_block and blockinfile under concurrent writers, readers and kills: python -m tools.stress."""
