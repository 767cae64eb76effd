# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The patterns that the plugin suggests for its option `names`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

_HOST_NAME = re.compile(r"[\w-]+(\.[\w-]+)*", re.ASCII)
# Neither the digit in k8s nor a random suffix such as -x7kq2 is a Node's number.
_NUMBERED_LABEL = re.compile(r"(?P<stem>(?:.*?[-_])??(?:k[038]s)?[a-z]*)(?<=.)\d+(?:[-_].*)?")


class _Shape(NamedTuple):
    """What names such as pool-x7kqz and pool-m2bbc have in common."""

    # With its last dash.
    stem: str
    suffix_length: int
    # With its first dot.
    domain: str


def patterns_for(names: Iterable[str]) -> list[str]:
    """Return narrow patterns that match these names, and the names of further Nodes that are numbered like them."""
    patterns = set()
    unnumbered: dict[_Shape, list[str]] = {}
    for name in {name.lower() for name in names if _HOST_NAME.fullmatch(name)}:
        label = name.partition(".")[0]
        domain = name.removeprefix(label)
        if numbered := _NUMBERED_LABEL.fullmatch(label):
            patterns.add(f"{numbered['stem']}[0-9]*{domain}")
        else:
            suffix = label.rpartition("-")[2]
            unnumbered.setdefault(_Shape(label.removesuffix(suffix), len(suffix), domain), []).append(name)
    for shape, alike in unnumbered.items():
        if shape.stem and len(alike) > 1:
            patterns.add(f"{shape.stem}{'?' * shape.suffix_length}{shape.domain}")
        else:
            patterns.update(alike)
    return sorted(patterns)
