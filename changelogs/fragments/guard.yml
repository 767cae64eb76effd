---
major_changes:
  - With the new ``etchosts_follow_cluster``, a run stores the table in the cluster and every node's guard follows it.
    A node that was off or outside ``--limit`` catches up by itself, and the Nodes of ``etchosts_follow_nodes`` reach
    every node and CoreDNS.
minor_changes:
  - guard - there are new metrics for its problems and their causes, for stale pods, and for the cluster's table.
  - guard - ``audit`` prints the entries that another program destroyed.
breaking_changes:
  - guard - its state has format 2, so the first run replaces a guard of release 1.1, also if ``etchosts_guard`` is
    unset. You need do nothing.
  - guard - a run with another ``etchosts_marker`` no longer takes the guard from the first block. Run once with
    ``etchosts_guard=true`` for each marker that is to be guarded.
  - guard - a run now fails if the guard can't write the file, refresh pods or write its own files. Mend the cause that
    the finding ``guard_failing`` or ``guard_refusing`` gives, or set ``etchosts_guard`` to false on that node.
  - guard - it reads no hosts file over 48 MiB, and refreshes no pods from one of over 200,000 lines. Serve such lists
    from DNS.
bugfixes:
  - guard - it no longer corrupts a file that arrives in two parts, and what is left of a cut block no longer becomes
    plain lines.
  - guard - destroyed entries stay saved until a run has reported them, also on a full disk and after many overwrites.
  - guard - its metrics are right on a full disk, a missing ``CAP_SYS_PTRACE`` is named, and a failed refresh of the pods
    is tried again after 30 s.
  - guard - a watch that goes silent is noticed within 30 s, a list whose pages expire no longer loops, and
    ``Retry-After`` is honoured.
  - guard - of two Nodes that share an address and are not Ready, the one that has the line keeps it.
  - guard - it gives memory back after the repair of a large file.
  - guard - the first run with ``etchosts_follow_nodes`` no longer waits for kube-controller-manager, and ``--check``
    reports that the ServiceAccount would be removed.
