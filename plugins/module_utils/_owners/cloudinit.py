# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find the template from which cloud-init writes the hosts file anew at each boot."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from .._base.finding import Finding
from .._base.yaml import lookup, parse_boolean
from .._system.proc import read_system_file
from .owners import unreadable

_INSTANCE = tuple(f"/var/lib/cloud/instance/{kind}cloud-config.txt" for kind in ("", "vendor2-", "vendor-"))
# From 23.3 on, everything that cloud-init merged at this boot, the datasource's settings included.
_COMBINED = "/run/cloud-init/combined-cloud-config.json"
# Any other distribution's template has the distribution's own name.
_FAMILIES = {
    "debian": r"ubuntu|raspberry-pi-os",
    "redhat": r"almalinux|amazon|centos|cloudlinux|eurolinux|fedora|miraclelinux|openmandriva|rhel|rocky|virtuozzo",
    "suse": r"opensuse.*|sle.*",
    "gentoo": r"cos",
    "opencloudos": r"tencentos",
}


class Setting(NamedTuple):
    value: str
    modified: float


def _is_on(setting: Setting) -> bool:
    return setting.value.lower() == "template" or bool(parse_boolean(setting.value))


class CloudInit:
    def __init__(self, root: str) -> None:
        self.root = root.rstrip("/")
        self.findings: list[Finding] = []
        # In order of precedence.
        drop_ins = [path for path in self._files("/etc/cloud/cloud.cfg.d") if path.endswith(".cfg")]
        self._system = ["/run/cloud-init/cloud.cfg", *reversed(drop_ins), "/etc/cloud/cloud.cfg"]

    def _files(self, folder: str) -> list[str]:
        try:
            return [os.path.join(folder, name) for name in sorted(os.listdir(self.root + folder))]
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            self._doubt(folder, f"cannot be read ({error.strerror})")
            return []

    def _doubt(self, path: str, cause: str) -> None:
        finding = unreadable(path, cause)
        if finding not in self.findings:
            self.findings.append(finding)

    def _setting(self, sources: list[str], *path: str) -> Setting | None:
        """Return the value under these keys in the first source that has one."""
        for source in sources:
            try:
                with open(self.root + source, encoding="utf-8", errors="replace") as stream:
                    value = lookup(stream.read(), path)
                    if value is not None:
                        return Setting(value, os.fstat(stream.fileno()).st_mtime)
            except (FileNotFoundError, IsADirectoryError):
                continue
            except OSError as error:
                self._doubt(source, f"cannot be read ({error.strerror})")
            except ValueError:
                self._doubt(source, f"does not give {path[-1]} as a plain value")
        return None

    def rewrites_hosts(self) -> bool:
        """Whether cloud-init will write the hosts file from its template at the next boot."""
        switched_off = b"cloud-init=disabled" in read_system_file(self.root, "/proc/cmdline").split()
        if switched_off or os.path.exists(f"{self.root}/etc/cloud/cloud-init.disabled"):
            return False
        at_boot = self._setting([_COMBINED], "manage_etc_hosts")
        if at_boot and _is_on(at_boot):
            return True
        # It is the next boot that counts, and someone may have switched it on since this one.
        now = self._setting([*_INSTANCE, *self._system], "manage_etc_hosts")
        return now is not None and _is_on(now) and (at_boot is None or now.modified > at_boot.modified)

    def templates(self) -> list[str]:
        """Return every hosts template, active or not."""
        setting = self._setting(self._system, "system_info", "paths", "templates_dir")
        folder = setting.value if setting and setting.value.startswith("/") else "/etc/cloud/templates"
        return [self.root + path for path in self._files(folder) if re.search(r"/hosts(\.[^/]+)?\.tmpl$", path)]

    def active_template(self) -> str | None:
        """Return the template that cloud-init uses on this distribution, if it exists."""
        setting = self._setting([_COMBINED, *self._system], "system_info", "distro")
        # cloud-init's own default.
        distro = setting.value.lower() if setting else "ubuntu"
        family = next((name for name, members in _FAMILIES.items() if re.fullmatch(members, distro)), distro)
        by_name = {os.path.basename(path).lower(): path for path in self.templates()}
        names = [f"hosts.{family}.tmpl", "hosts.tmpl"]
        if family == "openeuler":
            # It had Red Hat's template before it became a family of its own.
            names.insert(1, "hosts.redhat.tmpl")
        return next((by_name[name] for name in names if name in by_name), None)
