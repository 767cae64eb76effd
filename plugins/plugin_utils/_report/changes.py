# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What changes in the nodes' blocks, as names added, removed and moved."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ...module_utils._base.errors import some
from ...module_utils._base.finding import Finding
from ...module_utils._base.records import unpacked
from ...module_utils._nodefile.records import FileResult
from .format import ChangeGroup, NameChange

# Above this, nodes that differ only in having their own names make one group.
_MOST_VARIANTS = 4
Pairs = Iterable[Sequence[str]]


def grouped(files: Mapping[str, FileResult]) -> list[ChangeGroup]:
    """Return a group for each set of nodes that change alike, the largest first."""
    alike: dict[str, dict[tuple[Sequence[str], ...], list[str]]] = defaultdict(lambda: defaultdict(list))
    for node, file in files.items():
        if file.changes:
            alike[file.changes][tuple(map(tuple, file.own_present))].append(node)
    groups = []
    for packed, variants in alike.items():
        pairs = unpacked(packed)
        if len(variants) > _MOST_VARIANTS:
            groups.append(classify([node for nodes in variants.values() for node in nodes], **pairs))
            groups[-1]["apart_from_own_names"] = True
            continue
        for own_present, nodes in variants.items():
            groups.append(
                classify(nodes, (pair for pair in pairs["added"] if tuple(pair) not in own_present), pairs["removed"])
            )
    return sorted(groups, key=lambda group: -len(group["nodes"]))


def classify(nodes: list[str], added: Pairs, removed: Pairs) -> ChangeGroup:
    """Sort pairs of name and address. A name that lost and gained an address of one family has moved."""
    gained = _by_name(added)
    lost = _by_name(removed)
    names_by_move: dict[tuple[str, str], list[str]] = defaultdict(list)
    for key in gained | lost:
        names_by_move[" ".join(lost.get(key, ())), " ".join(gained.get(key, ()))].append(key[0])
    return {
        "nodes": nodes,
        "added": [{"names": names, "address": new} for (old, new), names in names_by_move.items() if not old],
        "removed": [{"names": names, "address": old} for (old, new), names in names_by_move.items() if not new],
        "moved": [
            {"names": names, "from": old, "address": new} for (old, new), names in names_by_move.items() if old and new
        ],
    }


def describe(group: ChangeGroup) -> str:
    parts = (
        ("added", group["added"], "{address}"),
        ("moved", group["moved"], "{from} -> {address}"),
        ("removed", group["removed"], "{address}"),
    )
    return "; ".join(f"{verb} {_listed(items, form, 6, short=True)}" for verb, items, form in parts if items)


def drift(group: ChangeGroup) -> Iterator[Finding]:
    but = ". Of these, each node has only its own" if group.get("apart_from_own_names") else ""
    for items, kind, lead, form, ending in (
        (group["added"], "drift_missing", "lacks", "found nothing, want {address}", but),
        (group["moved"], "drift_wrong", "has the wrong address for", "found {from}, want {address}", ""),
        (group["removed"], "drift_left_over", "still has", "found {address}, want nothing", ""),
    ):
        if items:
            detail = f"the hosts file {lead} {_listed(items, form, 10)}{ending}."
            yield from (Finding(kind, detail, host=node) for node in group["nodes"])


def _listed(items: Sequence[NameChange], form: str, limit: int, short: bool = False) -> str:
    def names(item: NameChange) -> list[str]:
        # `w1` may stand for `w1.cluster.local` too.
        all_names = item["names"]
        return [name for name in all_names if not short or "." not in name or name.partition(".")[0] not in all_names]

    return some([f"{' '.join(names(item))} ({form.format_map(item)})" for item in items], limit)


def _by_name(pairs: Pairs) -> dict[tuple[str, bool], list[str]]:
    addresses = defaultdict(list)
    for name, address in pairs:
        addresses[name, ":" in address].append(address)
    return dict(addresses)
