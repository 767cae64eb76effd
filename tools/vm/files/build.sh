#!/bin/bash
# build.sh FOLDER PROGRAMS IMAGES NODE: the disk, kernel and SSH key of the machine. The rest is the lab's, to copy in.
set -euo pipefail
cd "$(dirname "$0")"
root=$1/root

packages=(
  busybox-static containerd dbus iproute2 iptables libnss-resolve linux-image-cloud-amd64 netavark nscd openssh-server
  podman policycoreutils procps python3 runc selinux-policy-default strace systemd systemd-resolved systemd-sysv udev
)
mmdebstrap --mode=root --variant=apt --include="${packages[*]}" --dpkgopt=force-unsafe-io \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' bookworm "$root"

ssh-keygen -q -t ed25519 -N '' -f "$1/key"
install -D -m 600 "$1/key.pub" "$root/root/.ssh/authorized_keys"
rm -f "$root/etc/resolv.conf"
(umask 022 && cp -r --no-preserve=mode root/. "$root")
install "$2/kubelet" "$root/usr/local/bin"
cp "$3"/{pause,busybox}.tar "$root/root"
mkdir -p "$root/root/repo/.cache/lab"
cp -r "$4" "$root/root/repo/.cache/lab"

chroot "$root" systemctl disable containerd nscd systemd-resolved podman podman.socket podman-restart podman-auto-update.timer
chroot "$root" systemctl mask apt-daily.timer apt-daily-upgrade.timer e2scrub_reap getty.target
chroot "$root" systemctl enable systemd-networkd
chroot "$root" semodule --noreload --store default --install /root/reader.cil
policy=$(cd "$root" && echo etc/selinux/default/policy/policy.*)
mount -t proc proc "$root/proc"
chroot "$root" setfiles -F -e /proc -c "/$policy" /etc/selinux/default/contexts/files/file_contexts /
umount "$root/proc"

cp "$root"/boot/vmlinuz-* "$1/kernel"
cp "$root"/boot/initrd.img-* "$1/initrd"
mke2fs -q -t ext4 -d "$root" "$1/disk" 6G
rm -rf "$root"
