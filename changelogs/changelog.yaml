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
