---
galaxy_info:
  author: The kubehosts contributors
  description: Restart kubelet and apiserver, one control plane at a time
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
