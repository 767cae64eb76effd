# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Whether a Node still has room for what its pods request, as a new kubelet would work that out."""

from __future__ import annotations

import math
import os
import re
from collections import Counter
from fractions import Fraction
from typing import Any, Iterable, Mapping

from .._system.proc import read_system_file

# An object as the API gives it, or a part of one.
Document = Mapping[str, Any]

_FACTORS = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], start=-3)},
    **{f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTPE", start=1)},
}
# Amounts are counted in thousandths, as Kubernetes counts CPU.
_UNIT = 1000


def shortages(pods: Iterable[Document], node: Document, machine: Mapping[str, int]) -> list[str]:
    """Name the resources of which these pods request more than there is. `machine` is what `this_machine` gives."""
    status = node.get("status") or {}
    room = _amounts(status.get("allocatable"))
    for resource, lost in _lost_since_start(_amounts(status.get("capacity")), machine).items():
        room[resource] -= lost
    requested: Counter[str] = Counter()
    for pod in pods:
        requested += _requests_of_pod(pod.get("spec") or {})
        requested["pods"] += _UNIT
    # kubelet passes over a resource that its Node does not list.
    return sorted(resource for resource in room if requested[resource] > max(room[resource], 0))


def this_machine() -> dict[str, int]:
    """Return the CPUs that are online now, and the memory outside huge pages."""
    sizes = dict(re.findall(r"(?m)^(\w+): +(\d+) kB$", read_system_file("/", "/proc/meminfo").decode()))
    kibibytes = int(sizes["MemTotal"]) - int(sizes.get("Hugetlb", 0))
    return {"cpu": os.sysconf("SC_NPROCESSORS_ONLN") * _UNIT, "memory": kibibytes * 1024 * _UNIT}


def _lost_since_start(capacity: Counter[str], machine: Mapping[str, int]) -> Counter[str]:
    """Return what the machine has lost. kubelet measures it only as it starts."""
    huge_pages = sum(amount for resource, amount in capacity.items() if resource.startswith("hugepages-"))
    at_start = Counter(cpu=capacity["cpu"], memory=capacity["memory"] - huge_pages)
    return at_start - Counter(machine)


def _requests_of_pod(spec: Document) -> Counter[str]:
    """Return the most that the pod needs at any time. An init container runs beside the sidecars before it."""
    sidecars: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for container in spec.get("initContainers") or ():
        if container.get("restartPolicy") == "Always":
            sidecars += _requests(container)
        else:
            peak |= sidecars + _requests(container)
    peak |= sum(map(_requests, spec.get("containers") or ()), sidecars)
    # What the pod requests as a whole is never less than what its containers do.
    peak |= _requests(spec)
    return peak + _amounts(spec.get("overhead"))


def _requests(holder: Document) -> Counter[str]:
    return _amounts((holder.get("resources") or {}).get("requests"))


def _amounts(quantities: Mapping[str, str] | None) -> Counter[str]:
    return Counter({resource: thousandths(text) for resource, text in (quantities or {}).items()})


def thousandths(quantity: str) -> int:
    """Return the amount that a quantity such as 250m or 1.5Gi stands for, rounded up. The API has checked its form."""
    number = quantity.rstrip("numkKMGTPEi")
    suffix = quantity[len(number) :]
    return math.ceil(Fraction(number) * _FACTORS[suffix] * _UNIT)
