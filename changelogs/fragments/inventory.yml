---
breaking_changes:
  - The playbooks read the ``group_vars`` and ``host_vars`` beside the playbook that imports them, or else in the working
    folder, as your own plays do. If you have such folders, run ``preview`` and check the table before the next
    ``scale``. A run stops if any user can write to that folder.
minor_changes:
  - A task that has nothing to do on a host shows as ``ok``, and no longer as ``skipping``, which ansible-core 2.23
    deprecates for actions. ``-v`` gives the reason.
  - The new setting ``etchosts_cluster`` names one cluster's hosts in an inventory that has several. The playbooks, the
    roles, the lookup and the filters leave all other hosts alone.
bugfixes:
  - Templates in a host's variables can use ``hostvars`` and the play's variables, and have the value that a task on that
    host would see. With ``default``, such a template used to give its fallback in silence.
  - The role takes ``dns_domain`` and ``loadbalancer_apiserver`` from a play's ``vars_files`` too.
