---
bugfixes:
  - A Corefile with ``hosts /dev/null`` is accepted again, as it was in 1.1.
  - The guard starts again after an upgrade of the system has removed the Python that it was installed with. Run
    ``scale`` once before such an upgrade, to replace its unit.
  - The guard no longer joins an appended line to a last line that had no newline, such as one that ended in a blank.
  - A run whose ``--limit`` has no control plane no longer fails with ``dns_failed``. It updates or audits CoreDNS through
    a control plane outside the limit.
  - A control plane without kubelet, such as a controller of k0s, asks CoreDNS's pods through the API. It has no way to
    the pod network, so the check could never pass there.
