---
release_summary: >-
  A run asks the cluster before it writes, works beside Kubespray from ansible-core 2.16 on, and costs less than a ping.
  The guard can follow one table in the cluster. Read the breaking changes below first, since each gives its upgrade
  step, and then run ``scale --check --diff``.
breaking_changes:
  - >-
    In a Kubespray inventory, a host without ``ip`` gets the address of its default route, as in Kubespray, and no longer
    its ``ansible_host``. In any inventory, an ``ansible_host`` that the node does not have gives way to its Node's
    InternalIP. To upgrade, check the moves with ``scale --check --diff``, and run once with
    ``-e etchosts_max_loss=100%`` if that is refused. To keep the old address, set ``ip``.
  - >-
    Lines that 1.0 derived without ``node_ip`` or ``openshift_ip`` count against ``etchosts_max_loss`` when they are
    corrected. If you upgrade from 1.0 and use those variables, run once with ``-e etchosts_max_loss=100%``.
  - >-
    A line outside the block that sends another node's name elsewhere fails that node, in the playbooks and in the role.
    Correct the lines that ``audit`` names, or run once with ``-e etchosts_on_conflict=remove``.
  - >-
    An inventory source that Ansible could not read stops every playbook and the role. Correct it, or move it out of the
    inventory's folder. A clone no longer has an ``ansible.cfg``.
  - >-
    A host that leaves the inventory keeps its line while it is a Node. To drop the line, delete the Node, or name the
    host in ``etchosts_exclude``.
  - >-
    ``--tags etchosts`` and the role ``etchosts`` also refresh the pods' copies, the apiserver's included, so a
    ``rolling_restart`` after them finds nothing to restart. To write the files alone, add ``--skip-tags refresh``, or use
    ``tasks_from: write``.
  - >-
    With ``etchosts_marker`` set, this cluster's block under the default marker is taken over. To keep two blocks of the
    same hosts, give both a marker of their own.
  - >-
    The playbooks refuse ``--skip-tags always`` and ``--skip-tags tagged``. Choose stages by their own tags instead.
  - >-
    ``rolling_restart_batch`` must be 1 or more. To restart many kubelets at once, give that number.
  - >-
    In the role, an unreachable node counts as failed, so that the summary still comes. If you relied on the exit code 4,
    check for 2. ``ignore_unreachable`` works as before.
minor_changes:
  - ansible-core 2.16 and 2.17 are supported.
  - In a Kubespray inventory, nodes are reached through its ``bastion``, unless you have set a way of your own.
  - >-
    ``audit`` begins by saying whether the cluster needs the names. The report has that as ``needs_names_because``, and
    ``apiserver_info`` as ``uses_of_names``.
  - A run prints far fewer lines, and a node whose write failed says so in that task.
  - A backup is kept whenever a name is taken off a line that someone else wrote.
bugfixes:
  - Cached facts are used only for a host that can't be asked, and the inventory plugin's cache moves and removes no name.
  - On a host that two clusters share, a run and an uninstall refuse to touch the other cluster's block.
  - >-
    An apiserver is refreshed in place, and not restarted, if it serves the cluster's endpoint or the credentials may not
    create the restart's Lease. With Kubespray's HAProxy, a roll pauses for 35 seconds.
  - The check of the kubelets gets as long as the cluster's size needs, and fails if any was left out for lack of time.
  - >-
    A printed command repeats the playbook, the tags and the variables of the run, less its limit. A refusal for loss
    shows the old and new addresses, and a conflict in a marked block gives the ``etchosts_adopt`` line.
  - An apiserver is refreshed even if someone has copied the node's file over its own.
  - A hypervisor beside groups that name both the control planes and the workers is no longer written.
  - "``etchosts_on_own_loopback: remove`` reports a line that it can't edit because another tool owns it."
  - Tags that select no stage no longer report the nodes as unchanged, and a Python that is too old is named as such.
  - >-
    ``scale`` writes the healthy nodes after a play in which the first host became unreachable, and the role sums up when
    a host ends a ``serial`` play.
