---
- name: Have each apiserver reach every kubelet
  kubehosts.cluster.check_apiserver:
    plan: "{{ __kubehosts_plan.brief | default('') }}"
    log: "{{ __kubehosts_node.log | default('') }}"
  register: __kubehosts_node
