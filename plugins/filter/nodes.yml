---
DOCUMENTATION:
  name: nodes
  short_description: Host pattern of a cluster's nodes
  version_added: 1.0.0
  author: kubehosts contributors (@kubehosts)
  description:
    - The group C(etchosts_nodes) if there is one, else the groups whose names say so. With none of the installers' own
      groups, every host but C(localhost) and the bastion.
    - With C(etchosts_cluster) in the play's or the extra variables, or on a group, only the hosts of that cluster.
  options:
    _input:
      description: The variable C(groups).
      type: dict
      required: true

EXAMPLES: |
  - name: Write the block on every node
    hosts: "{{ groups | kubehosts.cluster.nodes }}"
    gather_facts: false
    roles:
      - kubehosts.cluster.etchosts

RETURN:
  _value:
    description: A pattern for a play's C(hosts).
    type: str
