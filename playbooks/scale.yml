---
# Failures are recorded and the plays go on, so that every run reaches the summary, which gives the exit code.
- name: Update every node
  hosts: "{{ groups | kubehosts.cluster.nodes }}"
  gather_facts: false
  ignore_errors: true
  ignore_unreachable: true
  vars: {__kubehosts_playbook: scale}
  tasks:
    - name: Derive the table
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: plan}
      tags: always
    - name: Write the block
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: write}
      tags: etchosts
    - name: Refresh etcd, the CNI and other host-network pods
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: refresh}
      tags: refresh

- name: Bring the apiservers up to date
  hosts: "{{ groups | kubehosts.cluster.control_planes }}"
  gather_facts: false
  ignore_errors: true
  ignore_unreachable: true
  tasks:
    - name: Restart a stale one where that is safe, one control plane at a time
      ansible.builtin.import_role: {name: kubehosts.cluster.rolling_restart, tasks_from: control_plane}
      tags: restart
    - name: Refresh it where not
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: refresh_apiserver}
      tags: refresh

- name: Finish on every node
  hosts: "{{ groups | kubehosts.cluster.nodes }}"
  gather_facts: false
  ignore_errors: true
  ignore_unreachable: true
  tasks:
    - name: Restart workers' kubelets, with rolling_restart_workers
      ansible.builtin.import_role: {name: kubehosts.cluster.rolling_restart, tasks_from: workers}
      tags: restart
    - name: Verify
      ansible.builtin.import_role: {name: kubehosts.cluster.etchosts, tasks_from: verify}
      tags: verify

- name: Sum up
  ansible.builtin.import_playbook: parts/summary.yml
  vars: {__kubehosts_playbook: scale}
