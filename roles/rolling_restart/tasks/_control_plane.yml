---
- name: Restart kubelet and apiserver if it is stale and the others are ready
  kubehosts.cluster.roll:
    plan: "{{ __kubehosts_plan.brief | default('') }}"
    log: "{{ __kubehosts_node.log | default('') }}"
  register: __kubehosts_node
  # One module run checks the peers, restarts and waits, so this is a roll. A lock holds it under any strategy.
  throttle: 1
