---
DOCUMENTATION:
  name: control_planes
  short_description: Host pattern of a cluster's control planes
  version_added: 1.0.0
  author: kubehosts contributors (@kubehosts)
  description:
    - The group C(etchosts_control_plane) if there is one, else the groups whose names say so, else no host.
    - With C(etchosts_cluster) in the play's or the extra variables, or on a group, only the hosts of that cluster.
  options:
    _input:
      description: The variable C(groups).
      type: dict
      required: true

EXAMPLES: |
  - name: Restart each stale apiserver
    hosts: "{{ groups | kubehosts.cluster.control_planes }}"
    gather_facts: false
    serial: 1
    roles:
      - kubehosts.cluster.rolling_restart

RETURN:
  _value:
    description: A pattern for a play's C(hosts).
    type: str
