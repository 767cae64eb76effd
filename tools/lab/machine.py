"""Check that this machine can run the lab, and install what it lacks."""

from __future__ import annotations

import os
import platform
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from tools.lab.base import LabError, run

# Debian package: a program on the PATH, or a file, that shows it is there.
PACKAGES = {
    "debian-archive-keyring": "/usr/share/keyrings/debian-archive-keyring.gpg",
    "iproute2": "ip",
    "iptables": "iptables",
    "mmdebstrap": "mmdebstrap",
    "netavark": "/usr/lib/podman/netavark",
    "openssh-client": "ssh",
    "podman": "podman",
    "runc": "runc",
    "util-linux": "nsenter",
    # For tests/privileged.
    "acl": "setfacl",
    "bindfs": "bindfs",
    "e2fsprogs": "chattr",
    "gcc": "gcc",
    "libc6-dev": "/usr/include/netdb.h",
    "musl-tools": "musl-gcc",
    "strace": "strace",
}


def check() -> None:
    if platform.system() != "Linux":
        raise LabError(f"The lab needs Linux namespaces, and this is {platform.system()}. Run it in a Linux VM.")
    if os.geteuid() != 0:
        raise LabError("The lab needs root, to create namespaces and run kubelets. Run it with sudo.")
    try:
        run("unshare", "--net", "--mount", "--pid", "--cgroup", "--fork", "true")
    except LabError as error:
        raise LabError(f"The lab needs to create namespaces, which is not allowed here. Use a VM.\n{error}") from None


def install_packages(packages: Mapping[str, str] = PACKAGES) -> None:
    missing = [package for package, sign in packages.items() if not (shutil.which(sign) or Path("/", sign).is_file())]
    if not missing:
        return
    if not shutil.which("apt-get"):
        raise LabError(f"The lab needs these Debian packages, and there is no apt-get here: {', '.join(missing)}.")
    print(f"lab: installing {', '.join(missing)}", file=sys.stderr)
    run("apt-get", "update")
    run("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "--yes", "--no-install-recommends", *missing)
