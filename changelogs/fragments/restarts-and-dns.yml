---
minor_changes:
  - The new variable ``rolling_restart_enabled`` turns restarts off from the inventory, as ``--skip-tags restart`` does.
breaking_changes:
  - On RKE2 an apiserver gets the names in place, and is no longer restarted. To restart it all the same, set
    ``rolling_restart_force`` for that run.
  - A kubelet whose pods can't be listed with any credentials on its node is no longer restarted. To restart it all the
    same, set ``rolling_restart_force``, or ``force`` of the module.
bugfixes:
  - A Corefile with ``hosts /dev/null`` is accepted again, as it was in 1.1.
  - The guard starts again after an upgrade of the system has removed the Python that it was installed with. Run
    ``scale`` once before such an upgrade, to replace its unit.
  - The guard no longer joins an appended line to a last line that had no newline, such as one that ended in a blank.
  - A run whose ``--limit`` has no control plane no longer fails with ``dns_failed``. It updates or audits CoreDNS through
    a control plane outside the limit.
  - A control plane without kubelet, such as a controller of k0s, asks CoreDNS's pods through the API. It has no way to
    the pod network, so the check could never pass there.
  - A kubelet is no longer restarted where the new one would end a running pod that has stopped fitting its Node, as
    after a label was taken away. The run names the pod, and an apiserver there gets the names in place.
  - An apiserver is no longer restarted while kube-vip holds one of a list of addresses on its node.
  - The option ``--list-tags`` shows the tags ``etchosts`` and ``refresh`` of ``scale`` again.
