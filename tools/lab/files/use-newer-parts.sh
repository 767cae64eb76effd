#!/bin/bash
# Runs inside a node's root filesystem. As on Ubuntu from 25.10 on, sudo-rs and the Rust coreutils take the usual names.
set -euo pipefail

systemctl disable etcd
ln -sf sudo-rs /usr/bin/sudo
for program in /usr/lib/cargo/bin/coreutils/*; do
  if [ -e "/usr/bin/${program##*/}" ]; then
    ln -sf "$program" /usr/bin/
  fi
done
