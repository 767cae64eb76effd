---
breaking_changes:
  - Upgrade the collection on every controller together. From this release on, a run refuses a guard or a stored table of
    a later release. Release 2.0 has no such refusal, and would put its own guard back.
  - A run is refused, with ``name_in_use`` and before any write, if the inventory would take a Ready Node's name or line
    from it. Correct the inventory. If you do mean the change, pass the ``-e etchosts_confirm=NAME@ADDRESS`` that the
    refusal prints. To rename a host while its Node is Ready, keep the Node's name in its ``etchosts_aliases``.
  - An ``audit``, and a ``scale`` that verifies, now exit with 2 if the cluster exists and no apiserver answers. The
    files are written all the same. A cluster that is not built yet still passes.
  - A Ready Node that an apiserver can't reach by its name is the error ``apiserver_cannot_reach``, and no longer the
    warning ``kubelet_down``. List a machine that you have just switched off in ``etchosts_known_down``.
  - The playbook ``audit`` fails if its ``--tags`` select nothing. Run it without ``--tags``.
  - While the cluster can't be asked, no name is removed, and a name moves only to an address that its host shows. The run
    reports ``removal_waits`` or fails with ``move_waits``. Run it again when the API is back, or use ``etchosts_confirm``
    or ``etchosts_exclude``. Under ``ansible-pull`` that always holds on a worker.
  - Where guards follow the cluster's table, a run with ``--limit`` only adds names to it. For a removal or a move, run
    ``scale`` on all nodes.
  - A guard reads the cluster's table with its kubelet's credentials. The first whole run removes the account
    ``kubehosts-reader`` and each node's copy of its token. A host with no kubelet, such as a separate etcd member, now
    gets the table from runs alone, so run ``scale`` on it after a change.
  - The role ``etchosts`` fails the play for an error that falls on none of its hosts, where it used to exit with 0.
  - If the inventory has no control plane, removals and moves wait on each node that runs a kubelet. Add a control plane,
    or use ``etchosts_exclude`` and ``etchosts_confirm``.
  - A run without root on a node fails there with ``needs_root``, and diagnoses nothing else. Pass ``-b``.
major_changes:
  - A run decides the table once, from the inventory, the cluster and the nodes' files, stores it, and only then writes
    it. Every node gets the same table.
  - The new playbook ``prepare_image`` installs a guard in an image, or on a machine before its join. Such a node gets
    every name within seconds of joining, with no run.
minor_changes:
  - Every apiserver gets the names in the first visit, before any restart. Only one that lacked a name or had a wrong one
    is then restarted, so a mere removal restarts nothing.
  - The stored table has those ``etchosts_extra_entries`` that all nodes share, so a node that was off gets them too.
  - The summary and ``--check`` name what changes in the stored table. The report has that as ``stored_table``.
  - The playbook ``audit`` names the Nodes on which it could not look. The report has them as ``not_looked_at``.
  - The playbook ``uninstall`` says first whether the cluster needs the names, lists the followed Nodes' names too, and
    names each node on which a guard stays. With ``--limit`` it no longer advises uninstalling everywhere.
  - A burst of joins costs CoreDNS one reload, and the guards space their edits of the Corefile by the cluster's size.
  - Findings with one fix are printed together, and each fix gives the likeliest and least harmful step first.
bugfixes:
  - A Node that the inventory lacks keeps its line while the API is down, and a new or reimaged node gets that line.
  - The order of stored tables no longer depends on a controller's clock. Of two overlapping runs, the one that was
    overtaken fails and says so.
  - A Node that matches ``etchosts_follow_nodes`` is a followed one again once it has left the inventory.
  - With ``etchosts_follow_nodes`` switched off, the followed Nodes keep their lines, as ``--check`` says.
  - A node outside the limit is no longer said to have followed while a stale line outranks its block.
  - A control plane that joins after a run has installed its guard fetches its token by itself.
  - A Node whose InternalIP is misspelt no longer crashes the report.
  - Control planes of different clusters stop a run before any write, unless ``etchosts_cluster`` chooses one.
