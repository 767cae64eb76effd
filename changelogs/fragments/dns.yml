---
breaking_changes:
  - >-
    The inventory plugin ``kubehosts.cluster.nodes`` requires the option ``names``. Its default, ``["*"]``, let whoever
    holds a bootstrap token put a name such as ``registry`` on every node. To upgrade, run
    ``ansible-inventory -i FILE --graph``, check the ``names`` line that the error prints, and add it to the file.
minor_changes:
  - A Corefile without ``reload`` is accepted. CoreDNS's pods are then replaced one at a time.
  - >-
    Where Kubespray's ``dns_etchosts`` is the lookup ``kubehosts.cluster.table``, ``scale`` updates CoreDNS and the
    node-local cache as Kubespray would.
bugfixes:
  - >-
    A ``template`` or ``rewrite`` that answers for some of our names no longer makes a run undo all of them. It is
    reported as ``dns_conflict``, with the answer and the directive, also in check mode.
  - >-
    An address such as ``fd00::11`` in the Corefile no longer fails the preflight check of ``kubeadm upgrade``. Run
    ``scale`` once before that upgrade.
  - >-
    Our entries in the Corefile no longer change reverse lookups, and get ``ttl 30`` in a stanza of yours that has no
    ``ttl``. ``audit`` reports ``dns_drift`` until one run of ``scale`` has added these options.
  - With ``etchosts_coredns`` unset, entries that are in CoreDNS already are updated and audited.
  - A ``hosts`` stanza with ``fallthrough_unsupported`` below ``fallthrough`` is no longer refused.
  - A KubeKey cluster is no longer taken for Kubespray's because of the label on CoreDNS's ConfigMap.
  - A run no longer warns with ``dns_cache`` about a short name that pods find through their search list.
  - The inventory plugin fails, instead of paging without end, if a proxy drops the parameter ``continue``.
