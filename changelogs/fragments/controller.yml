---
minor_changes:
  - scale and audit - a worker takes one module run, the summary is plain lines above the recap, and the recap shows the
    hosts that have an error as failed.
  - etchosts - groups are known by their words, a node itself says whether it is a control plane, and a listed host that
    the cluster has as a Node is written. This writes hosts that were left out before.
  - etchosts - ``k8s_nodename``, ``node_name``, ``openshift_hostname``, ``node_ip`` and ``openshift_ip`` give a node's name
    and address. This changes the lines of nodes that have them; the earlier names stay as aliases.
  - etchosts - add ``etchosts_adopt``, ``etchosts_on_own_loopback`` (``on_own_loopback`` in ``hosts_block``), the finding
    ``reverse_lookup``, and warnings for misspelt variables.
  - report - add ``control_planes``, ``distributions``, ``nodes.listed_only`` and ``nodes.written_only``.
bugfixes:
  - etchosts - a node that is also the bastion or ``localhost`` is listed, which adds its line.
  - etchosts - ``etchosts_domain`` of ``no``, ``off`` or ``none`` means no domain, and a comment in an INI value is no part
    of it. Names such as ``cp1.no`` go, and hosts that a comment named come back.
  - etchosts - ``etchosts_exclude`` and ``etchosts_known_down`` take host patterns, so hosts that a pattern names now go.
  - etchosts - a known-down node that goes by its address keeps its line, and no ``#keep`` line reaches the block.
  - etchosts - cloud-init's template is found on Container-Optimized OS and openEuler, and gets the block.
  - etchosts - the summary and the report are right under ``serial``, ``free``, ``when``, and repeated use in one play.
  - playbooks - ``--start-at-task`` and ``--skip-tags always`` no longer hide a failure, or make ``uninstall`` write.
  - report - a printed command repeats only options that are known to be harmless, and names the variable that gave a
    wrong address.
  - In a clone, ``ansible-galaxy collection install .`` installs the collection. Your own playbooks need that, since the
    clone's ``ansible.cfg`` no longer sets ``collections_path``.
