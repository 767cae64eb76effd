---
- name: The usual way to do this job
  hosts: all
  gather_facts: false
  tasks:
    - name: Write every host's line on every host
      ansible.builtin.blockinfile:
        path: "{{ idiom_path }}"
        create: true
        mode: "0644"
        block: |
          {% for host in groups['all'] %}
          {{ hostvars[host].ansible_host }} {{ host }}.cluster.local {{ host }}
          {% endfor %}
