# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What changes in one node's block, as names added, removed and moved."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from ..module_utils._base.packing import unpack
from ._findings import Finding
from ._text import some

Change = dict[str, list[dict[str, Any]]]


def classify(packed: str) -> Change:
    """Group the module's pairs of name and address. A name that lost and gained an address of one family has moved."""
    pairs = json.loads(unpack(packed))
    gained, lost = _by_name(pairs["added"]), _by_name(pairs["removed"])
    grouped: dict[tuple[str, str], list[str]] = defaultdict(list)
    for key in gained | lost:
        grouped[" ".join(lost.get(key, ())), " ".join(gained.get(key, ()))].append(key[0])
    return {
        "added": [{"names": names, "address": new} for (old, new), names in grouped.items() if not old],
        "removed": [{"names": names, "address": old} for (old, new), names in grouped.items() if not new],
        "moved": [
            {"names": names, "from": old, "address": new} for (old, new), names in grouped.items() if old and new
        ],
    }


def describe(change: Change) -> str:
    forms = {"added": "{address}", "moved": "{from} -> {address}", "removed": "{address}"}
    brief = {verb: [{**item, "names": _short(item["names"])} for item in change[verb]] for verb in forms}
    return "; ".join(f"{verb} {_listed(brief[verb], form, 6)}" for verb, form in forms.items() if brief[verb])


def drift(change: Change) -> Iterator[Finding]:
    for verb, kind, form in (
        ("added", "drift_missing", "found nothing, want {address}"),
        ("moved", "drift_wrong", "found {from}, want {address}"),
        ("removed", "drift_left_over", "found {address}, want nothing"),
    ):
        if change[verb]:
            yield Finding(kind, _listed(change[verb], form, 10))


def _short(names: list[str]) -> list[str]:
    """Let `w1` stand for `w1.cluster.local` too."""
    return [name for name in names if "." not in name or name.partition(".")[0] not in names]


def _listed(items: list[dict[str, Any]], form: str, limit: int) -> str:
    return some([f"{' '.join(item['names'])} ({form.format_map(item)})" for item in items], limit)


def _by_name(pairs: Iterable[list[str]]) -> dict[tuple[str, bool], list[str]]:
    found = defaultdict(list)
    for name, address in pairs:
        found[name, ":" in address].append(address)
    return dict(found)
