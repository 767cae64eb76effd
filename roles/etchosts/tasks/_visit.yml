---
# It also reads the node's own etchosts_ variables, which meta/argument_specs.yml lists.
- name: Visit the node
  kubehosts.cluster.visit:
    plan: "{{ __kubehosts_plan.brief | default('') }}"
    log: "{{ __kubehosts_node.log | default('') }}"
    stages: ["{{ __kubehosts_stage }}"]
  register: __kubehosts_node
