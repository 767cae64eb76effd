release_summary: >-
  First release: the module ``hosts_block``, the roles ``etchosts`` and ``rolling_restart``, and the playbooks
  ``scale``, ``audit``, ``preview`` and ``uninstall``.
