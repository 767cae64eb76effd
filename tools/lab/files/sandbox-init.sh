#!/bin/bash
# sandbox-init.sh PID_FILE GATEWAY/PREFIX: PID 1 of the sandbox's new namespaces. Killing it ends the whole lab.
set -euo pipefail

read -r outer_pid _ </proc/self/stat # /proc is still the machine's
cgroup_type=$(stat --file-system --format=%T /sys/fs/cgroup)
mount -t proc proc /proc
for folder in /run /dev/shm /var/lib/containers; do
  mkdir -p $folder
  mount -t tmpfs -o mode=755 tmpfs $folder
done

# A play that runs on localhost by mistake must not reach the machine's own hosts file.
echo '127.0.0.1 localhost' >/run/hosts
mount --bind -o ro /run/hosts /etc/hosts

# Seeing SELinux, Podman would label its mounts with types that Debian's policy does not have.
if mountpoint -q /sys/fs/selinux; then umount /sys/fs/selinux; fi

# Mounted afresh, each cgroup hierarchy shows the sandbox's cgroup as its root.
mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
if [ "$cgroup_type" = cgroup2fs ]; then
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
else
  while IFS=: read -r _ controllers _; do
    name=${controllers#name=}
    folder=/sys/fs/cgroup/${name:-unified}
    mkdir "$folder"
    case $controllers in
    # Without this one, runc leaves all nodes in one v2 cgroup, where their systemds collide.
    '') mount -t cgroup2 cgroup2 "$folder" ;;
    name=*) mount -t cgroup -o "none,$controllers" cgroup "$folder" ;;
    *) mount -t cgroup -o "$controllers" cgroup "$folder" ;;
    esac
    if [[ $name == *,* ]]; then
      for alias in ${name//,/ }; do ln -s "$name" "/sys/fs/cgroup/$alias"; done
    fi
  done </proc/self/cgroup
fi

# Left to Podman, the bridge would change its MAC address as nodes come and go, and vanish with the last one.
ip link set lo up
ip link add lab0 address 02:00:00:00:00:01 type bridge
ip link add keep0 master lab0 type veth peer name keep1
ip address add "$2" dev lab0
ip link set lab0 up

echo "$outer_pid" >"$1"
while :; do # PID 1 reaps Podman's monitors
  sleep infinity &
  wait
done
