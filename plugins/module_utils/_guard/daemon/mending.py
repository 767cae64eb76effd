# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What is wrong with the file's bytes, and what they should be. The edit and its refusals are a run's own."""

from __future__ import annotations

from typing import Iterable, Iterator, NamedTuple, Sequence

from ..._base.errors import listing
from ..._hosts.block import blank_out, find_blocks, says_the_same
from ..._hosts.claims import Claim, Refusal, compile_patterns, judge
from ..._hosts.followed import FOLLOWED, followed_entries
from ..._hosts.splice import BlockSpec, Splice
from ..._hosts.syntax import entries, is_address, pairs
from ..._nodefile.hosts_file import HostsFile
from ..._nodefile.records import Desired


class Mended(NamedTuple):
    content: bytes
    # What another writer did to our lines. A change among the Nodes is no damage.
    damage: Sequence[str]
    refusals: Sequence[Refusal]


def mend(data: bytes | None, desired: Desired, claims: Iterable[Claim], last_good: bytes, root: str) -> Mended:
    """Raise Error where a run would refuse. While our own lines are whole, nobody else's are touched."""
    hosts = HostsFile(desired, root=root)
    damage = list(_damage(data, hosts))
    content = (hosts.edit(data) if damage else data) or b""
    lines, refusals = _followed_lines(content, desired, claims)
    before = followed_entries(content)
    content = Splice(content, BlockSpec(FOLLOWED, lambda _blocks: lines)).data
    if content != data:
        hosts.refuse_if_owned()
    if before not in (followed_entries(content), followed_entries(last_good)):
        damage.append("the block of followed Nodes was " + ("changed" if before else "missing"))
    return Mended(content, damage, refusals)


def _damage(data: bytes | None, hosts: HostsFile) -> Iterator[str]:
    if not data:
        yield "the file was " + ("missing" if data is None else "empty")
    splice, blocks = hosts.splice_of(data), find_blocks(data or b"", hosts.markers[0])[0]
    if splice.lines and not blocks:
        yield "the block was missing"
    elif blocks and (len(blocks) > 1 or not says_the_same(blocks[0].body, splice.lines)):
        had, wanted = pairs(entry for block in blocks for entry in entries(block.body)), pairs(splice.entries)
        lacked, strange = ({name for name, _address in some} for some in (wanted - had, had - wanted))
        faults = {"lacked": lacked - strange, "had a wrong address for": lacked & strange, "also had": strange - lacked}
        found = [f"{verb} {listing(sorted(names), limit=8)}" for verb, names in faults.items() if names]
        yield "the block " + (", and ".join(found) or "was doubled or out of order")
    if splice.localhost_missing:
        yield "localhost was missing"


def _followed_lines(content: bytes, desired: Desired, claims: Iterable[Claim]) -> tuple[list[bytes], list[Refusal]]:
    if not desired.follow_nodes:
        return [], []
    table = pairs(entries(desired.table.encode()))
    others = entries(blank_out(content, find_blocks(content, FOLLOWED)[0]))
    taken = {
        **{name: "another line of the file" for entry in others for name in entry.names},
        # An excluded host's address may well be handed to the next worker.
        **{word: "a host that the inventory excludes" for word in desired.exempt_from_max_loss if not is_address(word)},
        **{word: "the inventory" for pair in table for word in pair},
    }
    listed = {name for name, _address in table}
    patterns = compile_patterns(desired.follow_nodes, "etchosts_follow_nodes")
    new = (claim for claim in claims if claim.name not in listed and patterns.fullmatch(claim.name))
    accepted, refusals = judge(new, patterns, taken)
    return [f"{address} {claim.name}".encode() for claim in accepted for address in claim.addresses], refusals


def claims_in(data: bytes) -> list[Claim]:
    """Return the Nodes that a file lists as followed. They yield to any Node that the API has."""
    addresses: dict[str, tuple[str, ...]] = {}
    for address, names in followed_entries(data):
        addresses[names[0]] = (*addresses.get(names[0], ()), address)
    return [Claim(name, found, ready=False, created="~") for name, found in addresses.items()]
