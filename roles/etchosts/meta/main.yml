---
galaxy_info:
  author: The kubehosts contributors
  description: Keep every cluster name in every node's hosts file
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
