# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which pods a new kubelet would end.

It admits every pod of its Node again, running or not, by the Node's labels, taints and room of today. The rules are
those of Kubernetes' pkg/kubelet/lifecycle/predicate.go, less that about ports, which a running pod still holds.
"""

from __future__ import annotations

import re
from typing import Iterable, Mapping, Sequence

from .._base.errors import listing
from . import room
from .room import Document

_OS_LABEL = "kubernetes.io/os"
_MIRROR_ANNOTATION = "kubernetes.io/config.mirror"


def objection(pods: Sequence[Document], node: Document) -> str:
    """Say which of the Node's pods a new kubelet would end, and what to do about that. Return nothing if none."""
    if named := misfits(pods, node):
        return (
            f"A new kubelet would end pods that no longer fit this Node: {listing(named, limit=10)}. "
            "Restore the Node's labels, or move those pods, before kubelet next restarts"
        )
    if lacking := room.shortages(filter(_is_live, pods), node, room.this_machine()):
        return (
            f"A new kubelet would end some of this Node's pods, which request more {listing(lacking)} than it has now. "
            "Move some of them before kubelet next restarts"
        )
    return ""


def misfits(pods: Iterable[Document], node: Document) -> list[str]:
    """Name each live pod that no longer fits the Node, with the cause."""
    described = []
    for pod in filter(_is_live, pods):
        cause = _misfit(pod, node)
        if cause:
            described.append(f"{pod['metadata']['namespace']}/{pod['metadata']['name']} ({cause})")
    return sorted(described)


def _is_live(pod: Document) -> bool:
    has_ended = (pod.get("status") or {}).get("phase") in ("Succeeded", "Failed")
    return not has_ended and "deletionTimestamp" not in pod["metadata"]


def _misfit(pod: Document, node: Document) -> str:
    """Return what of the pod does not fit the Node, or nothing."""
    spec = pod.get("spec") or {}
    labels = _labels(node)
    for key, value in (spec.get("nodeSelector") or {}).items():
        if labels.get(key) != value:
            return f"its nodeSelector wants {key}={value}"
    affinity = (spec.get("affinity") or {}).get("nodeAffinity") or {}
    required = affinity.get("requiredDuringSchedulingIgnoredDuringExecution")
    if required and not any(_term_matches(term, node) for term in required.get("nodeSelectorTerms") or ()):
        return "its required node affinity"
    if _labels(pod).get(_OS_LABEL, "linux") != "linux":
        return f"its label {_OS_LABEL}"
    is_static = _MIRROR_ANNOTATION in (pod["metadata"].get("annotations") or {})
    for taint in (node.get("spec") or {}).get("taints") or ():
        is_tolerated = any(_tolerates(toleration, taint) for toleration in spec.get("tolerations") or ())
        if taint.get("effect") == "NoExecute" and not (is_tolerated or is_static):
            return f"it does not tolerate the taint {taint['key']}"
    return ""


def _labels(document: Document) -> Mapping[str, str]:
    return (document.get("metadata") or {}).get("labels") or {}


def _term_matches(term: Document, node: Document) -> bool:
    """Whether the Node meets all requirements of a term. An empty term matches no Node."""
    fields = {"metadata.name": (node.get("metadata") or {}).get("name", "")}
    met = [_is_met(requirement, _labels(node)) for requirement in term.get("matchExpressions") or ()]
    met += [_is_met(requirement, fields) for requirement in term.get("matchFields") or ()]
    return bool(met) and all(met)


def _is_met(requirement: Document, labels: Mapping[str, str]) -> bool:
    actual = labels.get(requirement["key"])
    operator = requirement["operator"]
    values = requirement.get("values") or []
    if operator == "In":
        return actual in values
    if operator == "NotIn":
        return actual not in values
    if operator == "Exists":
        return actual is not None
    if operator == "DoesNotExist":
        return actual is None
    return actual is not None and len(values) == 1 and _compares(actual, operator, values[0])


def _tolerates(toleration: Document, taint: Document) -> bool:
    if toleration.get("effect") and toleration["effect"] != taint.get("effect"):
        return False
    if toleration.get("key") and toleration["key"] != taint["key"]:
        return False
    operator = toleration.get("operator") or "Equal"
    if operator == "Equal":
        return bool(toleration.get("value", "") == taint.get("value", ""))
    return operator == "Exists" or _compares(taint.get("value", ""), operator, toleration.get("value", ""))


def _compares(actual: str, operator: str, bound: str) -> bool:
    """Apply Gt or Lt to two whole numbers. Anything else is no match, so that in doubt kubelet is left alone."""
    if not all(re.fullmatch(r"[+-]?[0-9]+", number) for number in (actual, bound)):
        return False
    if operator == "Gt":
        return int(actual) > int(bound)
    return operator == "Lt" and int(actual) < int(bound)
