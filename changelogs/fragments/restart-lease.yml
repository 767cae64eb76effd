---
bugfixes:
  - control_plane_restart - two runs at once could stop two apiservers together. A restart now holds the Lease
    ``kube-system/kubehosts-restart``, and is skipped while another run has it.
  - rolling_restart - ``rolling_restart_pause`` also comes before a run's first restart, which may follow another run's.
