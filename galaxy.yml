---
namespace: kubehosts
name: cluster
version: 3.0.0
readme: README.md
authors:
  - The kubehosts contributors
description: Keep /etc/hosts right on every node of a Kubernetes cluster, and in its pods, without an API outage
license:
  - GPL-3.0-or-later
# Galaxy wants an address. This one stands in until the collection has a public home.
repository: https://git.example.com/kubehosts
tags: [infrastructure, linux, networking, kubernetes, kubespray, hosts]
build_ignore:
  - .*
  - "*.tar.gz"
  - "*/__pycache__"
  - Makefile
  - changelogs/config.yaml
  - changelogs/fragments
  - changelogs/.*
  - collections
  - examples/demo
  # It imports Kubespray's playbooks, so Galaxy's importer could not check it.
  - examples/kubespray
  - molecule
  - playbooks/collections
  - pyproject.toml
  - requirements
  - scale.yml
  - tests
  - tools
