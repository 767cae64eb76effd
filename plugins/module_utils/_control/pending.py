# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What has changed under a running kubelet. A restart would put it into effect, and that is not ours to do.

A new kubelet with more reserved memory ends the pods that it has no room for. One with a mistyped setting does not
start, and then nothing brings the apiserver back.
"""

from __future__ import annotations

import contextlib
import glob
import os
import re
from typing import Iterator

from .._base.errors import listing
from .._distros.table import Distribution
from .._system.processes import Process
from .._system.systemd import systemctl
from .outcome import NoRestartError

# An installer writes the settings and starts kubelet at once, and the two times come from coarse clocks.
_SLACK_SECONDS = 1
_REPLACED = " (deleted)"


def require_none(kubelet: Process, unit: str, distribution: Distribution) -> None:
    """Raise NoRestartError if kubelet's program or settings are newer than its process."""
    changed = [*_replaced_program(kubelet), *_newer_settings(kubelet, unit, distribution)]
    if changed:
        raise NoRestartError(
            f"A new kubelet would bring changes into effect that this one has never run with: {listing(changed)}. "
            f"When that suits the node's pods, run `systemctl restart {unit}` there"
        )


def _replaced_program(kubelet: Process) -> Iterator[str]:
    with contextlib.suppress(OSError):
        program = os.readlink(f"/proc/{kubelet.pid}/exe")
        if program.endswith(_REPLACED):
            yield program[: -len(_REPLACED)]


def _newer_settings(kubelet: Process, unit: str, distribution: Distribution) -> Iterator[str]:
    started = kubelet.start_time() + _SLACK_SECONDS
    paths = {*_files_of_unit(unit), *(path for pattern in distribution.kubelet_settings for path in glob.glob(pattern))}
    for flag in ("config", "config-dir"):
        if kubelet.flag(flag):
            paths.update(_with_content(kubelet.path(kubelet.flag(flag))))
    for path in sorted(paths):
        # A unit may name a file of variables that does not exist.
        with contextlib.suppress(FileNotFoundError):
            if os.stat(path).st_mtime > started:
                yield re.sub(r"^/proc/\d+/root", "", path)


def _files_of_unit(unit: str) -> list[str]:
    properties = systemctl("show", "--property=FragmentPath,DropInPaths,EnvironmentFiles", "--", unit)
    return re.findall(r"(?<=[= ])/\S+", properties)


def _with_content(top: str) -> Iterator[str]:
    """Yield the path, and all that is below it. A folder's own time tells of a file that was removed."""
    yield top
    for folder, subfolders, names in os.walk(top):
        yield from (os.path.join(folder, name) for name in (*subfolders, *names))
