---
# An image for AWX, whose stock one may have too old an ansible-core. In a clone:
#   ansible-galaxy collection build --output-path examples/awx
#   ansible-builder build --file examples/awx/execution-environment.yml --tag kubehosts-ee
version: 3
images:
  base_image:
    name: quay.io/centos/centos:stream9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.16
  ansible_runner:
    package_pip: ansible-runner
  system:
    - openssh-clients
  # Its meta/ee-requirements.txt brings the package that the inventory plugin needs.
  galaxy:
    collections:
      - {name: /kubehosts.tar.gz, type: file}
additional_build_files:
  - {src: kubehosts-cluster-*.tar.gz, dest: collection}
additional_build_steps:
  prepend_galaxy:
    - COPY _build/collection/*.tar.gz /kubehosts.tar.gz
