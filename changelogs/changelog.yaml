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
