---
release_summary: >-
  Names stay right between runs with the guard, reach every pod through CoreDNS, and can come from the cluster's own Nodes.
  Playbooks and files of 1.0 need no change. Some corrected results below change hosts files, so run
  ``scale --check --diff`` first.
