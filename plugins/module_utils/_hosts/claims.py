# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a Node object may claim. A node chooses its own name and addresses, so none of them is taken on trust."""

from __future__ import annotations

import ipaddress
import re
from typing import AbstractSet, Any, Iterable, Mapping, NamedTuple, Sequence

from .._base.errors import Error
from .syntax import normal_address, normal_name

_RESERVED = re.compile(r"localhost[46]?(\..*)?|.*\.localhost|ip6-(localhost|loopback|localnet|mcastprefix|all\w+)")
_WILDCARDS = {"*": "[^.]*", "?": "[^.]"}
_PATTERN_PART = r"\[!?(?:[a-z0-9](?:-[a-z0-9])?)+\]|[a-z0-9_.*?-]"


class Claim(NamedTuple):
    """All that counts of a Node: `metadata.name`, and its InternalIPs."""

    name: str
    addresses: tuple[str, ...]
    ready: bool = True
    created: str = ""


class Refusal(NamedTuple):
    name: str
    reason: str

    def __str__(self) -> str:
        return f"Node {self.name} {self.reason}"


def claim_of(node: Mapping[str, Any]) -> Claim:
    metadata = node["metadata"]
    status = node.get("status") or {}
    return Claim(
        str(metadata["name"]),
        tuple(str(item.get("address")) for item in status.get("addresses") or () if item.get("type") == "InternalIP"),
        any(item.get("type") == "Ready" and item.get("status") == "True" for item in status.get("conditions") or ()),
        str(metadata.get("creationTimestamp") or ""),
    )


def compile_patterns(patterns: Sequence[str], option: str) -> re.Pattern[str]:
    """Return what a whole name must match. No wildcard matches a dot."""
    choices = []
    for pattern in patterns:
        parts = re.findall(_PATTERN_PART, pattern.lower())
        backwards = any(low > high for part in parts for low, high in re.findall(r"(\w)-(\w)", part))
        if not parts or "".join(parts) != pattern.lower() or backwards:
            raise Error(
                f"{option} has {harmless(pattern)!r}, which is no pattern of Node names. Give one like worker-*."
            )
        sets = {part: part.replace("[!", "[^.") for part in parts if part[0] == "["}
        choices.append("".join(_WILDCARDS.get(part) or sets.get(part) or re.escape(part) for part in parts))
    return re.compile("|".join(choices) or "(?!)")


def is_reserved(name: str) -> bool:
    """Whether it is localhost, or another name that each machine has for itself."""
    return bool(_RESERVED.fullmatch(name))


def harmless(text: str, limit: int = 253) -> str:
    """Return the text as one line that is no template."""
    return re.sub(r"[^ -z|~]", "?", " ".join(text.split()))[:limit]


def checked(claim: Claim) -> Claim:
    """Return the claim in standard spelling, with its first address of each family, or raise ValueError."""
    try:
        name = normal_name(claim.name)
    except ValueError as error:
        raise ValueError(f"has a name that is no host name ({harmless(str(error))})") from None
    if is_reserved(name):
        raise ValueError("has a name that is reserved for each machine's own use")
    families: dict[bool, str] = {}
    for address in map(_checked_address, claim.addresses):
        families.setdefault(":" in address, address)
    if not families:
        raise ValueError("has no InternalIP")
    return claim._replace(name=name, addresses=tuple(families.values()))


def _checked_address(text: str) -> str:
    try:
        address = ipaddress.ip_address(normal_address(text))
    except ValueError as error:
        raise ValueError(f"has the InternalIP {harmless(text, 60)}, which is no address ({error})") from None
    for kind, applies in (
        ("loopback", address.is_loopback),
        ("link-local", address.is_link_local),
        ("multicast", address.is_multicast),
        ("unspecified", address.is_unspecified),
        ("broadcast", text == "255.255.255.255"),
    ):
        if applies:
            raise ValueError(f"has the {kind} address {address}")
    return normal_address(text)


def judge(
    claims: Iterable[Claim],
    patterns: re.Pattern[str],
    taken: Mapping[str, str],
    listed: AbstractSet[tuple[str, str]] = frozenset(),
) -> tuple[list[Claim], list[Refusal]]:
    """Return the claims that stand and those that don't, by name.

    `taken` gives the holder of each name and address. `listed` has each (name, address) that has a line now.
    """
    accepted = []
    refused = []
    holders = dict(taken)

    def rank(claim: Claim) -> tuple[object, ...]:
        # Of two Ready Nodes the older wins, so that a newcomer can't push out one that works. Of two that are not,
        # the older is likelier to be dead, so the line stays where it is.
        yields = not claim.ready and listed.isdisjoint((claim.name, address) for address in claim.addresses)
        return not claim.ready, yields, claim.created, claim.name

    for claim in sorted(claims, key=rank):
        try:
            if not patterns.fullmatch(claim.name.lower()):
                raise ValueError("matches none of the name patterns")
            accepted.append(_take(checked(claim), holders))
        except ValueError as error:
            refused.append(Refusal(harmless(claim.name), str(error)))
    return sorted(accepted), sorted(refused)


def needed_words(claim: Claim) -> tuple[str, ...]:
    """Return the names and addresses that nobody else may hold if a checked claim is to stand."""
    # w1 is also published as w1.DOMAIN, and w1.DOMAIN as w1. The key "w1." stands for any name with that first label.
    label, dot, _domain = claim.name.partition(".")
    return (claim.name, label if dot else f"{label}.", *claim.addresses)


def _take(claim: Claim, holders: dict[str, str]) -> Claim:
    """Note the claim's name and addresses as its own, or raise ValueError if another holds one."""
    for word in needed_words(claim):
        if word in holders:
            what = "address" if word in claim.addresses else "name"
            raise ValueError(f"claims the {what} {word.rstrip('.')}, which belongs to {holders[word]}")
    label, dot, _domain = claim.name.partition(".")
    holders.update(dict.fromkeys((claim.name, label + dot, *claim.addresses), f"Node {claim.name}"))
    return claim
