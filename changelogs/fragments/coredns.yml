---
minor_changes:
  - scale - ``etchosts_coredns`` publishes the table in CoreDNS, for pods on the pod network. The lookup ``table`` gives
    the same rows, for Kubespray's ``dns_etchosts``.
