minor_changes:
  - apiserver_info - add the options ``nodes``, ``markers`` and ``table``, and the return values ``notes``,
    ``answered_by`` and ``stale_connection``.
  - control_plane_restart - add the options ``discover_peers``, ``not_peers``, ``reconnect``, ``markers`` and ``table``,
    and the return value ``notes``.
  - kubelet_restart - add the outcome ``skipped``, and the return values ``reason`` and ``notes``.
  - pod_hosts - add the option ``markers``, and support ``--diff``.
  - The modules know MicroK8s, RKE1 and kubeasz too.
bugfixes:
  - A host-network pod keeps its own lines and marked blocks, such as etcd-manager's, when its hosts file is refreshed.
  - A wrong or missing name in a node's file no longer reaches running pods, by a refresh or by a restart.
  - A name that leads an apiserver to another Node's kubelet is an error, as is a kubelet's certificate that it rejects.
  - After a kubelet's restart, the roll waits until the pods that were Ready are Ready again.
  - A unit that also holds an apiserver or etcd, such as ``k0scontroller`` or ``rke2-server``, is never restarted as
    kubelet.
  - An apiserver is never killed while its port is open, and the restart's Lease outlasts its shutdown delay.
    OpenShift's apiservers are refreshed instead of restarted.
  - A stale apiserver in a container that is no pod, as on RKE1, is an error that gives the command to restart it.
  - A request that an apiserver answers with 429 is repeated within the time allowed.
  - A kubeconfig with only a credential plugin no longer counts as signed in. The next one is tried, with a note.
  - kubelet's health port is found in subfolders of its ``--config-dir``.
