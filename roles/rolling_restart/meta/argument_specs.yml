---
# The source of docs/reference.md: run `make docs` after a change.
argument_specs:
  main:
    short_description: Restart kubelet and apiserver, one control plane at a time
    description:
      - Restarts an apiserver only if it does not see the names in its node's hosts file, or lacked one when this run
        came, and only while every other control plane is ready. Stops at the first one that does not come back. etcd is
        never restarted.
    options:
      rolling_restart_enabled:
        description: With C(false), nothing is restarted, as with C(--skip-tags restart), and apiservers get the names in
          place. It outranks the other variables here, and may be set in the inventory for all hosts or for some.
        type: bool
        default: true
      rolling_restart_force:
        description: Restart even what is current, the only control plane, one that serves the cluster's endpoint, and
          one of RKE2. An unwell peer still prevents it, and so does a pod that a new kubelet would end.
        type: bool
        default: false
      rolling_restart_workers:
        description: Also restart each worker's kubelet that started before the hosts file last changed.
        type: bool
        default: false
      rolling_restart_batch:
        description: How many workers' kubelets restart at once, which is 1 or more. Ansible's C(forks) also limits it.
        type: int
        default: 5
      rolling_restart_timeout:
        description: Seconds to wait for a restarted service to be ready.
        type: int
        default: 120
      rolling_restart_pause:
        description: Seconds to wait before each apiserver's restart. Set it above the time that your load balancer
          takes to readmit the one restarted before. The default is 5, or 35 with Kubespray's HAProxy.
        type: int
      rolling_restart_kubelet_unit:
        description: kubelet's systemd unit. By default it is found from the running process.
        type: str
