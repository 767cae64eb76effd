---
minor_changes:
  - The inventory plugin ``kubehosts.cluster.nodes`` makes a host of each Node, alone or beside a static inventory. Only
    it needs the Python package ``kubernetes``.
