ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: 'First release: the module ``hosts_block``, the roles ``etchosts``
        and ``rolling_restart``, and the playbooks ``scale``, ``audit``, ``preview``
        and ``uninstall``.'
    fragments:
    - 1.0.0.yml
    modules:
    - description: Ask this node's apiserver about Services, and whether it reaches
        each kubelet
      name: apiserver_info
      namespace: ''
    - description: Restart a control plane's kubelet and apiserver if it has stale
        names and that is safe
      name: control_plane_restart
      namespace: ''
    - description: Do one node's part of the role etchosts (internal)
      name: etchosts_node
      namespace: ''
    - description: Keep a marked block in a hosts file, without losing anyone else's
        lines
      name: hosts_block
      namespace: ''
    - description: Restart a worker's kubelet if it is older than the hosts file
      name: kubelet_restart
      namespace: ''
    - description: Bring the hosts files of running host\-network pods up to date,
        with no restart
      name: pod_hosts
      namespace: ''
    - description: One step of this collection's roles (internal)
      name: step
      namespace: ''
    plugins:
      filter:
      - description: Host pattern of a cluster's control planes
        name: control_planes
        namespace: null
      - description: Host pattern of a cluster's nodes
        name: nodes
        namespace: null
    release_date: '2026-12-25'
  1.1.0:
    changes:
      bugfixes:
      - A host-network pod keeps its own lines and marked blocks, such as etcd-manager's,
        when its hosts file is refreshed.
      - A kubeconfig with only a credential plugin no longer counts as signed in.
        The next one is tried, with a note.
      - A name that leads an apiserver to another Node's kubelet is an error, as is
        a kubelet's certificate that it rejects.
      - A name that nscd still answers from its cache after the write is an error.
      - A request that an apiserver answers with 429 is repeated within the time allowed.
      - A stale apiserver in a container that is no pod, as on RKE1, is an error that
        gives the command to restart it.
      - A unit that also holds an apiserver or etcd, such as ``k0scontroller`` or
        ``rke2-server``, is never restarted as kubelet.
      - A wrong or missing name in a node's file no longer reaches running pods, by
        a refresh or by a restart.
      - After a kubelet's restart, the roll waits until the pods that were Ready are
        Ready again.
      - An apiserver is never killed while its port is open, and the restart's Lease
        outlasts its shutdown delay. OpenShift's apiservers are refreshed instead
        of restarted.
      - In a clone, ``ansible-galaxy collection install .`` installs the collection.
        Your own playbooks need that, since the clone's ``ansible.cfg`` no longer
        sets ``collections_path``.
      - The finding ``check_skipped`` gives the apiserver's refusal, such as a missing
        permission, instead of blaming the time.
      - The summary points to the group ``etchosts_control_plane`` only when no control
        plane is known.
      - control_plane_restart - two runs at once could stop two apiservers together.
        A restart now holds the Lease ``kube-system/kubehosts-restart``, and is skipped
        while another run has it.
      - etchosts - ``etchosts_domain`` of ``no``, ``off`` or ``none`` means no domain,
        and a comment in an INI value is no part of it. Names such as ``cp1.no`` go,
        and hosts that a comment named come back.
      - etchosts - ``etchosts_exclude`` and ``etchosts_known_down`` take host patterns,
        so hosts that a pattern names now go.
      - etchosts - a known-down node that goes by its address keeps its line, and
        no ``#keep`` line reaches the block.
      - etchosts - a node that is also the bastion or ``localhost`` is listed, which
        adds its line.
      - etchosts - cloud-init's template is found on Container-Optimized OS and openEuler,
        and gets the block.
      - etchosts - the summary and the report are right under ``serial``, ``free``,
        ``when``, and repeated use in one play.
      - kubelet's health port is found in subfolders of its ``--config-dir``.
      - playbooks - ``--start-at-task`` and ``--skip-tags always`` no longer hide
        a failure, or make ``uninstall`` write.
      - report - a printed command repeats only options that are known to be harmless,
        and names the variable that gave a wrong address.
      - rolling_restart - ``rolling_restart_pause`` also comes before a run's first
        restart, which may follow another run's.
      - rolling_restart - a ``rolling_restart_batch`` that is null or not a number
        no longer ends the run before ``verify`` and the summary.
      minor_changes:
      - The inventory plugin ``kubehosts.cluster.nodes`` makes a host of each Node,
        alone or beside a static inventory. Only it needs the Python package ``kubernetes``.
      - The modules know MicroK8s, RKE1 and kubeasz too.
      - With ``etchosts_follow_nodes``, the guards on control planes add the names
        of Nodes that the inventory lacks, so that ``kubectl logs`` works on a new
        worker with no run. The report lists them under ``followed_nodes``.
      - '``etchosts_guard: true`` installs a service that mends the block, ``localhost``
        and host-network pods'' copies between runs. ``audit`` reports on it, and
        ``etchosts_guard_metrics`` has it write metrics for node_exporter.'
      - apiserver_info - add the options ``nodes``, ``markers`` and ``table``, and
        the return values ``notes``, ``answered_by`` and ``stale_connection``.
      - control_plane_restart - add the options ``discover_peers``, ``not_peers``,
        ``reconnect``, ``markers`` and ``table``, and the return value ``notes``.
      - etchosts - ``k8s_nodename``, ``node_name``, ``openshift_hostname``, ``node_ip``
        and ``openshift_ip`` give a node's name and address. This changes the lines
        of nodes that have them; the earlier names stay as aliases.
      - etchosts - add ``etchosts_adopt``, ``etchosts_on_own_loopback`` (``on_own_loopback``
        in ``hosts_block``), the finding ``reverse_lookup``, and warnings for misspelt
        variables.
      - etchosts - groups are known by their words, a node itself says whether it
        is a control plane, and a listed host that the cluster has as a Node is written.
        This writes hosts that were left out before.
      - kubelet_restart - add the outcome ``skipped``, and the return values ``reason``
        and ``notes``.
      - pod_hosts - add the option ``markers``, and support ``--diff``.
      - report - add ``control_planes``, ``distributions``, ``nodes.listed_only``
        and ``nodes.written_only``.
      - scale - ``etchosts_coredns`` publishes the table in CoreDNS, for pods on the
        pod network. The lookup ``table`` gives the same rows, for Kubespray's ``dns_etchosts``.
      - scale and audit - a worker takes one module run, the summary is plain lines
        above the recap, and the recap shows the hosts that have an error as failed.
      release_summary: Names stay right between runs with the guard, reach every pod
        through CoreDNS, and can come from the cluster's own Nodes. Playbooks and
        files of 1.0 need no change. Some corrected results below change hosts files,
        so run ``scale --check --diff`` first.
    fragments:
    - 1.1.0.yml
    - clearer-errors.yml
    - controller.yml
    - coredns.yml
    - guard.yml
    - inventory-plugin.yml
    - no-harm-on-nodes.yml
    - restart-lease.yml
    modules:
    - description: Publish the table in CoreDNS (internal)
      name: coredns_hosts
      namespace: ''
    - description: Let a control plane's guard list and watch Nodes (internal)
      name: guard_access
      namespace: ''
    plugins:
      inventory:
      - description: A Kubernetes cluster's Nodes as inventory hosts
        name: nodes
        namespace: null
      lookup:
      - description: The hosts of a play of this collection's playbooks (internal)
        name: play_hosts
        namespace: null
      - description: The cluster's names and addresses, as hosts\-format text
        name: table
        namespace: null
    release_date: '2026-12-27'
  2.0.0:
    changes:
      breaking_changes:
      - A host that leaves the inventory keeps its line while it is a Node. To drop
        the line, delete the Node, or name the host in ``etchosts_exclude``.
      - A line outside the block that sends another node's name elsewhere fails that
        node, in the playbooks and in the role. Correct the lines that ``audit`` names,
        or run once with ``-e etchosts_on_conflict=remove``.
      - An inventory source that Ansible could not read stops every playbook and the
        role. Correct it, or move it out of the inventory's folder. A clone no longer
        has an ``ansible.cfg``.
      - In a Kubespray inventory, a host without ``ip`` gets the address of its default
        route, as in Kubespray, and no longer its ``ansible_host``. In any inventory,
        an ``ansible_host`` that the node does not have gives way to its Node's InternalIP.
        To upgrade, check the moves with ``scale --check --diff``, and run once with
        ``-e etchosts_max_loss=100%`` if that is refused. To keep the old address,
        set ``ip``.
      - In the role, an unreachable node counts as failed, so that the summary still
        comes. If you relied on the exit code 4, check for 2. ``ignore_unreachable``
        works as before.
      - Lines that 1.0 derived without ``node_ip`` or ``openshift_ip`` count against
        ``etchosts_max_loss`` when they are corrected. If you upgrade from 1.0 and
        use those variables, run once with ``-e etchosts_max_loss=100%``.
      - The inventory plugin ``kubehosts.cluster.nodes`` requires the option ``names``.
        Its default, ``["*"]``, let whoever holds a bootstrap token put a name such
        as ``registry`` on every node. To upgrade, run ``ansible-inventory -i FILE
        --graph``, check the ``names`` line that the error prints, and add it to the
        file.
      - The playbooks refuse ``--skip-tags always`` and ``--skip-tags tagged``. Choose
        stages by their own tags instead.
      - With ``etchosts_marker`` set, this cluster's block under the default marker
        is taken over. To keep two blocks of the same hosts, give both a marker of
        their own.
      - '``--tags etchosts`` and the role ``etchosts`` also refresh the pods'' copies,
        the apiserver''s included, so a ``rolling_restart`` after them finds nothing
        to restart. To write the files alone, add ``--skip-tags refresh``, or use
        ``tasks_from: write``.'
      - '``rolling_restart_batch`` must be 1 or more. To restart many kubelets at
        once, give that number.'
      - guard - a run now fails if the guard can't write the file, refresh pods or
        write its own files. Mend the cause that the finding ``guard_failing`` or
        ``guard_refusing`` gives, or set ``etchosts_guard`` to false on that node.
      - guard - a run with another ``etchosts_marker`` no longer takes the guard from
        the first block. Run once with ``etchosts_guard=true`` for each marker that
        is to be guarded.
      - guard - it reads no hosts file over 48 MiB, and refreshes no pods from one
        of over 200,000 lines. Serve such lists from DNS.
      - guard - its state has format 2, so the first run replaces a guard of release
        1.1, also if ``etchosts_guard`` is unset. You need do nothing.
      bugfixes:
      - A KubeKey cluster is no longer taken for Kubespray's because of the label
        on CoreDNS's ConfigMap.
      - A ``hosts`` stanza with ``fallthrough_unsupported`` below ``fallthrough``
        is no longer refused.
      - A ``template`` or ``rewrite`` that answers for some of our names no longer
        makes a run undo all of them. It is reported as ``dns_conflict``, with the
        answer and the directive, also in check mode.
      - A hypervisor beside groups that name both the control planes and the workers
        is no longer written.
      - A line could be lost when a script read a hosts file through a pipe with BusyBox's
        ``cat`` during an update, and then wrote it back.
      - A printed command repeats the playbook, the tags and the variables of the
        run, less its limit. A refusal for loss shows the old and new addresses, and
        a conflict in a marked block gives the ``etchosts_adopt`` line.
      - A roll no longer takes a pod for Ready on the old kubelet's word when the
        new kubelet is slow to probe it.
      - A run no longer warns with ``dns_cache`` about a short name that pods find
        through their search list.
      - An address such as ``fd00::11`` in the Corefile no longer fails the preflight
        check of ``kubeadm upgrade``. Run ``scale`` once before that upgrade.
      - An adopted block's remaining lines stay where they were, so the same line
        wins for a name as before. Our block moves up to an adopted block that stands
        above it.
      - An apiserver is refreshed even if someone has copied the node's file over
        its own.
      - An apiserver is refreshed in place, and not restarted, if it serves the cluster's
        endpoint or the credentials may not create the restart's Lease. With Kubespray's
        HAProxy, a roll pauses for 35 seconds.
      - Cached facts are used only for a host that can't be asked, and the inventory
        plugin's cache moves and removes no name.
      - On a host that two clusters share, a run and an uninstall refuse to touch
        the other cluster's block.
      - Our entries in the Corefile no longer change reverse lookups, and get ``ttl
        30`` in a stanza of yours that has no ``ttl``. ``audit`` reports ``dns_drift``
        until one run of ``scale`` has added these options.
      - Tags that select no stage no longer report the nodes as unchanged, and a Python
        that is too old is named as such.
      - The check of the kubelets gets as long as the cluster's size needs, and fails
        if any was left out for lack of time.
      - The inventory plugin fails, instead of paging without end, if a proxy drops
        the parameter ``continue``.
      - The recipe for Kubespray's ``--limit`` begins with its ``facts.yml``, which
        Kubespray requires.
      - With ``etchosts_coredns`` unset, entries that are in CoreDNS already are updated
        and audited.
      - '``etchosts_on_own_loopback: remove`` reports a line that it can''t edit because
        another tool owns it.'
      - '``examples/kubespray/add-nodes.yml`` lets Kubespray install Python on a new
        node before it publishes the names, and an error in that play no longer stops
        the join. Copy the file to your Kubespray clone again.'
      - '``scale`` writes the healthy nodes after a play in which the first host became
        unreachable, and the role sums up when a host ends a ``serial`` play.'
      - guard - a watch that goes silent is noticed within 30 s, a list whose pages
        expire no longer loops, and ``Retry-After`` is honoured.
      - guard - an apiserver that rejects the token while it starts no longer stops
        following for 30 s.
      - guard - destroyed entries stay saved until a run has reported them, also on
        a full disk and after many overwrites.
      - guard - it gives memory back after the repair of a large file.
      - guard - it no longer corrupts a file that arrives in two parts, and what is
        left of a cut block no longer becomes plain lines.
      - guard - its metrics are right on a full disk, a missing ``CAP_SYS_PTRACE``
        is named, and a failed refresh of the pods is tried again after 30 s.
      - guard - of two Nodes that share an address and are not Ready, the one that
        has the line keeps it.
      - guard - the first run with ``etchosts_follow_nodes`` no longer waits for kube-controller-manager,
        and ``--check`` reports that the ServiceAccount would be removed.
      major_changes:
      - With the new ``etchosts_follow_cluster``, a run stores the table in the cluster
        and every node's guard follows it. A node that was off or outside ``--limit``
        catches up by itself, and the Nodes of ``etchosts_follow_nodes`` reach every
        node and CoreDNS.
      minor_changes:
      - A Corefile without ``reload`` is accepted. CoreDNS's pods are then replaced
        one at a time.
      - A backup is kept whenever a name is taken off a line that someone else wrote.
      - A run prints far fewer lines, and a node whose write failed says so in that
        task.
      - In a Kubespray inventory, nodes are reached through its ``bastion``, unless
        you have set a way of your own.
      - Where Kubespray's ``dns_etchosts`` is the lookup ``kubehosts.cluster.table``,
        ``scale`` updates CoreDNS and the node-local cache as Kubespray would.
      - '``audit`` begins by saying whether the cluster needs the names. The report
        has that as ``needs_names_because``, and ``apiserver_info`` as ``uses_of_names``.'
      - ansible-core 2.16 and 2.17 are supported.
      - guard - ``audit`` prints the entries that another program destroyed.
      - guard - there are new metrics for its problems and their causes, for stale
        pods, and for the cluster's table.
      release_summary: A run asks the cluster before it writes, works beside Kubespray
        from ansible-core 2.16 on, and costs less than a ping. The guard can follow
        one table in the cluster. Read the breaking changes below first, since each
        gives its upgrade step, and then run ``scale --check --diff``.
    fragments:
    - dns.yml
    - guard.yml
    - kubespray.yml
    - run.yml
    modules:
    - description: Store the table in the cluster, and let a node's guard follow it
        (internal)
      name: cluster_table
      namespace: ''
    plugins:
      lookup:
      - description: What the plan still has to ask (internal)
        name: questions
        namespace: null
      - description: What is left to do about the cluster's copy of the table (internal)
        name: table_jobs
        namespace: null
    release_date: '2026-12-30'
  3.0.0:
    changes:
      breaking_changes:
      - A Ready Node that an apiserver can't reach by its name is the error ``apiserver_cannot_reach``,
        and no longer the warning ``kubelet_down``. List a machine that you have just
        switched off in ``etchosts_known_down``.
      - A guard reads the cluster's table with its kubelet's credentials. The first
        whole run removes the account ``kubehosts-reader`` and each node's copy of
        its token. A host with no kubelet, such as a separate etcd member, now gets
        the table from runs alone, so run ``scale`` on it after a change.
      - A kubelet whose pods can't be listed with any credentials on its node is no
        longer restarted. To restart it all the same, set ``rolling_restart_force``,
        or ``force`` of the module.
      - A run is refused, with ``name_in_use`` and before any write, if the inventory
        would take a Ready Node's name or line from it. Correct the inventory. If
        you do mean the change, pass the ``-e etchosts_confirm=NAME@ADDRESS`` that
        the refusal prints. To rename a host while its Node is Ready, keep the Node's
        name in its ``etchosts_aliases``.
      - A run without root on a node fails there with ``needs_root``, and diagnoses
        nothing else. Pass ``-b``.
      - An ``audit``, and a ``scale`` that verifies, now exit with 2 if the cluster
        exists and no apiserver answers. The files are written all the same. A cluster
        that is not built yet still passes.
      - Beside the complete groups of Kubespray, kubeasz or RKE2, a group such as
        ``workers`` or ``agent`` no longer holds nodes. Its hosts are still written
        if the cluster has them as Nodes. To write one before it joins, add it to
        the installer's group or to ``etchosts_nodes``.
      - If the inventory has no control plane, removals and moves wait on each node
        that runs a kubelet. Add a control plane, or use ``etchosts_exclude`` and
        ``etchosts_confirm``.
      - On RKE2 an apiserver gets the names in place, and is no longer restarted.
        To restart it all the same, set ``rolling_restart_force`` for that run.
      - The playbook ``audit`` fails if its ``--tags`` select nothing. Run it without
        ``--tags``.
      - The playbooks read the ``group_vars`` and ``host_vars`` beside the playbook
        that imports them, or else in the working folder, as your own plays do. If
        you have such folders, run ``preview`` and check the table before the next
        ``scale``. A run stops if any user can write to that folder.
      - The role ``etchosts`` fails the play for an error that falls on none of its
        hosts, where it used to exit with 0.
      - The roles refuse ``delegate_to``, with which they wrote one host and reported
        another. Run them in a play on the host that is to be written.
      - Upgrade the collection on every controller together. From this release on,
        a run refuses a guard or a stored table of a later release. Release 2.0 has
        no such refusal, and would put its own guard back.
      - Where guards follow the cluster's table, a run with ``--limit`` only adds
        names to it. For a removal or a move, run ``scale`` on all nodes.
      - While the cluster can't be asked, no name is removed, and a name moves only
        to an address that its host shows. The run reports ``removal_waits`` or fails
        with ``move_waits``. Run it again when the API is back, or use ``etchosts_confirm``
        or ``etchosts_exclude``. Under ``ansible-pull`` that always holds on a worker.
      bugfixes:
      - A Corefile with ``hosts /dev/null`` is accepted again, as it was in 1.1.
      - A Node that matches ``etchosts_follow_nodes`` is a followed one again once
        it has left the inventory.
      - A Node that the inventory lacks keeps its line while the API is down, and
        a new or reimaged node gets that line.
      - A Node whose InternalIP is misspelt no longer crashes the report.
      - A control plane that joins after a run has installed its guard fetches its
        token by itself.
      - A control plane without kubelet, such as a controller of k0s, asks CoreDNS's
        pods through the API. It has no way to the pod network, so the check could
        never pass there.
      - A guard whose ``etchosts_max_loss`` refuses a stored table still takes that
        table's new names.
      - A kubelet is no longer restarted where the new one would end a running pod
        that has stopped fitting its Node, as after a label was taken away. The run
        names the pod, and an apiserver there gets the names in place.
      - A kubelet is no longer restarted while its program or settings have changed
        since it started, or while its pods request more than the Node has room for.
        A new kubelet could end pods then.
      - A kubelet that answers, but can't check the request because its own apiserver
        is down, is reported as not checked, and no longer as down.
      - A node outside the limit is no longer said to have followed while a stale
        line outranks its block.
      - A run whose ``--limit`` has no control plane no longer fails with ``dns_failed``.
        It updates or audits CoreDNS through a control plane outside the limit.
      - A wrong address, name or setting of a host that is no node is a warning, and
        no longer stops the run.
      - An apiserver is no longer restarted while kube-vip holds one of a list of
        addresses on its node.
      - Control planes of different clusters stop a run before any write, unless ``etchosts_cluster``
        chooses one.
      - Templates in a host's variables can use ``hostvars`` and the play's variables,
        and have the value that a task on that host would see. With ``default``, such
        a template used to give its fallback in silence.
      - The guard no longer joins an appended line to a last line that had no newline,
        such as one that ended in a blank.
      - The guard no longer takes a word such as ``VENDOR`` for the end of another
        writer's block.
      - The guard starts again after an upgrade of the system has removed the Python
        that it was installed with. Run ``scale`` once before such an upgrade, to
        replace its unit.
      - The inventory plugin accepts a CA without ``keyUsage`` on Python 3.13, and
        one that is not a root, as kubectl does. It says so when it does not trust
        a certificate.
      - The option ``--list-tags`` shows the tags ``etchosts`` and ``refresh`` of
        ``scale`` again.
      - The order of stored tables no longer depends on a controller's clock. Of two
        overlapping runs, the one that was overtaken fails and says so.
      - Two overlapping runs of ``scale`` can no longer both pass and leave the nodes
        with different tables. Without a stored table, a run that has changed names
        reads each node's block once more.
      - The role takes ``dns_domain`` and ``loadbalancer_apiserver`` from a play's
        ``vars_files`` too.
      - Under ``ansible-pull``, or any local connection that several hosts share,
        this machine's facts and API are no longer taken for another host's.
      - With ``etchosts_follow_nodes`` switched off, the followed Nodes keep their
        lines, as ``--check`` says.
      major_changes:
      - A run decides the table once, from the inventory, the cluster and the nodes'
        files, stores it, and only then writes it. Every node gets the same table.
      - The new playbook ``prepare_image`` installs a guard in an image, or on a machine
        before its join. Such a node gets every name within seconds of joining, with
        no run.
      minor_changes:
      - A Windows node is listed and not written, with the note ``windows_node``.
        It used to fail every run.
      - A burst of joins costs CoreDNS one reload, and the guards space their edits
        of the Corefile by the cluster's size.
      - A group that names Kubernetes and a role counts whatever its prefix is, such
        as NetBox's ``device_roles_k8s_worker``. Where no group says who is a node,
        the summary has the note ``every_host_written``.
      - A task that has nothing to do on a host shows as ``ok``, and no longer as
        ``skipping``, which ansible-core 2.23 deprecates for actions. ``-v`` gives
        the reason.
      - A visit sends and compiles less code, and a guard with a large table takes
        less memory.
      - Every apiserver gets the names in the first visit, before any restart. Only
        one that lacked a name or had a wrong one is then restarted, so a mere removal
        restarts nothing.
      - Findings with one fix are printed together, and each fix gives the likeliest
        and least harmful step first.
      - In ``etchosts_adopt``, and in the option ``adopt`` of ``hosts_block``, a single
        ``*`` matches any text, so that one marker takes over a block for each host.
      - The new setting ``etchosts_cluster`` names one cluster's hosts in an inventory
        that has several. The playbooks, the roles, the lookup and the filters leave
        all other hosts alone.
      - The new variable ``rolling_restart_enabled`` turns restarts off from the inventory,
        as ``--skip-tags restart`` does.
      - The playbook ``audit`` names the Nodes on which it could not look. The report
        has them as ``not_looked_at``.
      - The playbook ``uninstall`` says first whether the cluster needs the names,
        lists the followed Nodes' names too, and names each node on which a guard
        stays. With ``--limit`` it no longer advises uninstalling everywhere.
      - The stored table has those ``etchosts_extra_entries`` that all nodes share,
        so a node that was off gets them too.
      - The summary and ``--check`` name what changes in the stored table. The report
        has that as ``stored_table``.
      release_summary: A run now decides the table once and holds it against the cluster,
        so that a wrong inventory or an API that is down costs no Ready Node its name.
        Nodes from a prepared image get every name with no run, and no worker holds
        a token of ours. Several exit codes change, so follow the steps in ``docs/upgrading.md``
        first.
    fragments:
    - decision.yml
    - inventory.yml
    - release.yml
    - restarts-and-dns.yml
    modules:
    - description: Have one host do something for the whole cluster (internal)
      name: errand
      namespace: ''
    - description: Prepare a machine that has not joined a cluster (internal)
      name: prepare
      namespace: ''
    - description: Restart an apiserver that is connected to a wrong kubelet (internal)
      name: reconnect
      namespace: ''
    plugins:
      lookup:
      - description: What a run has to do next (internal)
        name: due
        namespace: null
    release_date: '2027-01-01'
