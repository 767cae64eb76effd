#!/bin/bash
# PID 1 of a systemd node at every boot: keeps kubelet and systemd away from the machine's global state.
set -euo pipefail

if ! findmnt -no OPTIONS /proc/sys | grep -q '^ro,'; then
  echo "/proc/sys is writable: refusing to boot a privileged node." >&2
  exit 1
fi
mount --bind /proc/sys/net /proc/sys/net # belongs to the node's network namespace
mount -o remount,bind,rw /proc/sys/net

# kubelet insists on writing these, so it gets plain files in their place.
mkdir -p /run/shield
for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \
  kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
  cat /proc/sys/$setting >"/run/shield/${setting##*/}"
  mount --bind "/run/shield/${setting##*/}" /proc/sys/$setting
done
cat /proc/sys/kernel/random/uuid >/run/shield/boot_id
mount --bind /run/shield/boot_id /proc/sys/kernel/random/boot_id
ln -sf null /dev/kmsg

# The node has its own cgroup namespace, so these show only its own cgroups.
for folder in $(findmnt -rno TARGET -t cgroup,cgroup2); do mount -o remount,bind,rw "$folder"; done
mount --make-rshared /
exec /lib/systemd/systemd
