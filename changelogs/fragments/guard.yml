---
minor_changes:
  - "``etchosts_guard: true`` installs a service that mends the block, ``localhost`` and host-network pods' copies between
    runs. ``audit`` reports on it, and ``etchosts_guard_metrics`` has it write metrics for node_exporter."
  - With ``etchosts_follow_nodes``, the guards on control planes add the names of Nodes that the inventory lacks, so that
    ``kubectl logs`` works on a new worker with no run. The report lists them under ``followed_nodes``.
