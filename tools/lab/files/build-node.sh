#!/bin/bash
# build-node.sh TARGET.tar: the root filesystem of every lab node.
set -euo pipefail
cd "$(dirname "$0")"

packages=(
  busybox-static cloud-init containerd containernetworking-plugins curl dbus haproxy iproute2 iptables
  netcat-openbsd openssh-server procps python3 runc sudo systemd systemd-sysv
)
# These would reach for the machine's kernel or hardware, or only cost time.
masked=(
  apt-daily.timer apt-daily-upgrade.timer console-getty dev-hugepages.mount e2scrub_all.timer e2scrub_reap
  fstrim.timer getty.target modprobe@.service proc-sys-fs-binfmt_misc.automount proc-sys-fs-binfmt_misc.mount
  sys-fs-fuse-connections.mount sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount
  systemd-binfmt systemd-journald-audit.socket systemd-logind systemd-modules-load systemd-pstore
  systemd-random-seed systemd-remount-fs systemd-sysctl
)

mmdebstrap --mode=root --variant=apt --include="${packages[*]}" \
  --dpkgopt=force-unsafe-io \
  --dpkgopt='path-exclude=/usr/share/doc/*' \
  --dpkgopt='path-exclude=/usr/share/locale/*' \
  --dpkgopt='path-exclude=/usr/share/man/*' \
  --customize-hook='umask 022; cp -r --no-preserve=mode node/. "$1"' \
  --customize-hook='chroot "$1" useradd --create-home --shell /bin/bash --password "*" ops' \
  --customize-hook='chroot "$1" systemctl disable containerd haproxy' \
  --customize-hook="chroot \"\$1\" systemctl mask ${masked[*]}" \
  --customize-hook='cd "$1"; chmod 440 etc/sudoers.d/ops; : >etc/resolv.conf' \
  --customize-hook='cd "$1"; rm -f etc/cloud/cloud.cfg.d/90_dpkg.cfg var/lib/dbus/machine-id' \
  bookworm "$1"
