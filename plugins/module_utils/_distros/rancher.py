# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The settings of k3s and RKE2, which hide their command lines."""

from __future__ import annotations

import glob
import re

from .._system.config import read_config
from .._system.proc import read_system_file


def setting(product: str, key: str, root: str = "/") -> str:
    """Return a flag of the server's unit, or else the last value in the configuration files, or nothing."""
    top = root.rstrip("/")
    units = f"{glob.escape(top)}/etc/systemd/system/{product}*.service"
    value = ""
    config = f"{top}/etc/rancher/{product}/config.yaml"
    for path in [config, *sorted(glob.glob(f"{glob.escape(config)}.d/*.y*ml"))]:
        value = str(read_config(path).get(key, value))
    for path in [*sorted(glob.glob(units)), *sorted(glob.glob(f"{units}.d/*.conf"))]:
        # The installer quotes each word, and puts it on a line of its own.
        text = re.sub(r"(?m)^\s*[#;].*|\\$|['\"]", "", read_system_file("/", path).decode(errors="replace"))
        for found in re.finditer(rf"\s--{key}(?:=(\S+)|\s+([/\d]\S*)|(?!\S))", text):
            value = found[1] or found[2] or "true"
    return value


def data_folder(product: str) -> str:
    return setting(product, "data-dir") or f"/var/lib/rancher/{product}"


def is_etcd_only(product: str, root: str) -> bool:
    return setting(product, "disable-apiserver", root).lower() in ("true", "yes", "1")
