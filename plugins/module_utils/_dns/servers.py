# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which of a Corefile's server blocks answers for which name."""

from __future__ import annotations

import re
from typing import Iterable, Iterator, NamedTuple, Sequence

from .corefile import Statement, parse, refusal

_KEY = re.compile(r"(?:(?P<scheme>\w+)://)?(?P<zone>[^:]*)(?::(?P<port>\d+))?")
_VARIABLE = re.compile(r"\{[$%]")


class Servers(NamedTuple):
    # The block for the root zone, and the snippets that it may import.
    root: Statement
    snippets: dict[str, Statement]
    port: int
    # What other blocks on that port answer for.
    other_zones: Sequence[str]
    cluster_domain: str

    def directives(self) -> list[Statement]:
        """Return the root block's, with those of its snippets."""
        return list(_directives(self.root, self.snippets))


def zone(word: str) -> str:
    """Return a zone as names end in it. The root zone is empty."""
    key = _KEY.fullmatch(word)
    return (key["zone"] if key else word).strip(".").lower()


def is_within(name: str, zones: Iterable[str]) -> bool:
    return any(not one or name == one or name.endswith(f".{one}") for one in zones)


def read(text: str) -> Servers:
    blocks = [statement for statement in parse(text) if statement.block is not None]
    keys = [(block, *key) for block in blocks if not block.name.startswith("(") for key in _keys(block)]
    roots = [(block, port) for block, served, port in keys if not served]
    roots = [(block, port) for block, port in roots if port == 53] or roots
    if len(roots) != 1:
        remedy = "keep one server block for the root zone, such as .:53"
        raise refusal(f"it has {len(roots)} server blocks for the root zone", remedy)
    root, port = roots[0]
    domains = (zone(word) for block in (root, *blocks) for one in block.named("kubernetes") for word in one.words[1:])
    return Servers(
        root,
        {block.name[1:-1]: block for block in blocks if block.name.startswith("(")},
        port,
        [served for block, served, own_port in keys if own_port == port and block is not root],
        next((one for one in domains if re.fullmatch(r"[\w.-]+(?<!\.arpa)", one)), "cluster.local"),
    )


def _keys(block: Statement) -> Iterator[tuple[str, int]]:
    """Yield each zone that the block serves by plain DNS, with its port."""
    for word in " ".join(block.words).replace(",", " ").split():
        if _VARIABLE.search(word):
            raise refusal(f"the zones of line {block.line} come from the environment", "write them out")
        key = _KEY.fullmatch(word)
        if key and (key["scheme"] or "dns").lower() == "dns":
            yield zone(word), int(key["port"] or 53)


def _directives(block: Statement, snippets: dict[str, Statement]) -> Iterator[Statement]:
    for statement in block.block or ():
        if _VARIABLE.search(statement.name):
            raise refusal(f"the directive on line {statement.line} comes from the environment", "write it out")
        if statement.name != "import":
            yield statement
            continue
        name = " ".join(statement.words[1:])
        if name not in snippets:
            problem = f"line {statement.line} imports {name!a}, which can't be read from here, and may have hosts"
            raise refusal(problem, "move what it imports into the Corefile, or put the lookup's rows into that file")
        # Without itself, so that a snippet which imports itself is refused too.
        yield from _directives(snippets[name], {other: one for other, one in snippets.items() if other != name})
