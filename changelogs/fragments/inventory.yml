---
minor_changes:
  - A task that has nothing to do on a host shows as ``ok``, and no longer as ``skipping``, which ansible-core 2.23
    deprecates for actions. ``-v`` gives the reason.
