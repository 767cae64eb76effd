---
# Settings for the whole cluster and for each listed host have no default here, since the role has to tell where they
# are set. meta/argument_specs.yml lists them all.
etchosts_path: /etc/hosts
etchosts_marker: "# {mark} kubehosts cluster nodes"
etchosts_extra_entries: []
etchosts_adopt: []
etchosts_on_conflict: warn
etchosts_on_own_loopback: keep
etchosts_max_loss: 34%
etchosts_backup: false
etchosts_cloud_init: template
etchosts_override_machine_config: false
