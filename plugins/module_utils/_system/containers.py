# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Tell from a process's cgroup which pod or container it is in."""

from __future__ import annotations

import contextlib
import os
import re

POD_LOGS = "/var/log/pods"
# Anyone's pod may run a program called kube-apiserver. The node's own is in one of these; "" is an unknown one.
CONTROL_PLANE_NAMESPACES = ("kube-system", "openshift-kube-apiserver", "openshift-etcd", "")

# cgroupfs: kubepods/burstable/pod<uid>. systemd: kubepods-burstable-pod<uid, with _ for ->.slice.
_POD_CGROUP = rb"kubepods[^\n]*?[/-]pod([0-9a-f][0-9a-f_-]{31,})"


def pod_uid(cgroup: bytes) -> str | None:
    found = re.search(_POD_CGROUP, cgroup) if b"kubepods" in cgroup else None
    return found[1].decode().replace("_", "-") if found else None


def pod_names() -> dict[str, tuple[str, str]]:
    """Map pod UIDs to namespace and name."""
    folders: list[str] = []
    with contextlib.suppress(OSError):
        folders = os.listdir(POD_LOGS)
    return {parts[2]: (parts[0], parts[1]) for parts in (folder.split("_") for folder in folders) if len(parts) == 3}


def is_workload(cgroup: bytes) -> bool:
    """Whether a logged-in user or an ordinary pod runs the process, which is then no part of the node."""
    uid = pod_uid(cgroup)
    if uid:
        return pod_names().get(uid, ("", ""))[0] not in CONTROL_PLANE_NAMESPACES
    return b"/user.slice/" in cgroup


def services(cgroup: bytes) -> list[str]:
    return re.findall(r"/([\w:.@-]+\.service)$", os.fsdecode(cgroup), re.M)


def restart_command(cgroup: bytes, program: str) -> str:
    """Return the command that restarts a program in a container that is no pod."""
    found = re.search(rb"/(docker|libpod)[/-]([0-9a-f]{12})", cgroup)
    if found:
        return f"{'docker' if found[1] == b'docker' else 'podman'} restart {found[2].decode()}"
    own = [unit for unit in services(cgroup) if "api" in unit]
    return f"systemctl restart {own[0]}" if own else f"docker restart {program}"
