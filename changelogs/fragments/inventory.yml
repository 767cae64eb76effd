---
breaking_changes:
  - The playbooks read the ``group_vars`` and ``host_vars`` beside the playbook that imports them, or else in the working
    folder, as your own plays do. If you have such folders, run ``preview`` and check the table before the next
    ``scale``. A run stops if any user can write to that folder.
  - Beside the complete groups of Kubespray, kubeasz or RKE2, a group such as ``workers`` or ``agent`` no longer holds
    nodes. Its hosts are still written if the cluster has them as Nodes. To write one before it joins, add it to the
    installer's group or to ``etchosts_nodes``.
  - The roles refuse ``delegate_to``, with which they wrote one host and reported another. Run them in a play on the host
    that is to be written.
minor_changes:
  - In ``etchosts_adopt``, and in the option ``adopt`` of ``hosts_block``, a single ``*`` matches any text, so that one
    marker takes over a block for each host.
  - A group that names Kubernetes and a role counts whatever its prefix is, such as NetBox's
    ``device_roles_k8s_worker``. Where no group says who is a node, the summary has the note ``every_host_written``.
  - A Windows node is listed and not written, with the note ``windows_node``. It used to fail every run.
  - A task that has nothing to do on a host shows as ``ok``, and no longer as ``skipping``, which ansible-core 2.23
    deprecates for actions. ``-v`` gives the reason.
  - The new setting ``etchosts_cluster`` names one cluster's hosts in an inventory that has several. The playbooks, the
    roles, the lookup and the filters leave all other hosts alone.
bugfixes:
  - The inventory plugin accepts a CA without ``keyUsage`` on Python 3.13, and one that is not a root, as kubectl does.
    It says so when it does not trust a certificate.
  - Under ``ansible-pull``, or any local connection that several hosts share, this machine's facts and API are no longer
    taken for another host's.
  - A wrong address, name or setting of a host that is no node is a warning, and no longer stops the run.
  - Templates in a host's variables can use ``hostvars`` and the play's variables, and have the value that a task on that
    host would see. With ``default``, such a template used to give its fallback in silence.
  - The role takes ``dns_domain`` and ``loadbalancer_apiserver`` from a play's ``vars_files`` too.
