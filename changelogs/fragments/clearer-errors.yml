---
bugfixes:
  - rolling_restart - a ``rolling_restart_batch`` that is null or not a number no longer ends the run before ``verify`` and
    the summary.
  - The finding ``check_skipped`` gives the apiserver's refusal, such as a missing permission, instead of blaming the time.
  - The summary points to the group ``etchosts_control_plane`` only when no control plane is known.
