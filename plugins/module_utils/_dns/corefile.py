# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a Corefile: its statements, and which server block answers for which name.

A text that CoreDNS might read differently is refused.
"""

from __future__ import annotations

import contextlib
import ipaddress
import re
from typing import Iterable, Iterator, NamedTuple, Sequence

from .._base.errors import Error

_TOKEN = re.compile(
    r"""[ \t]+ | (?P<newline>\r?\n|\Z) | (?P<comment>\#[^\r\n]*)
    | "(?P<quoted>(?:[^"\\]|\\.)*)"(?=\s|\Z) | (?P<word>[^\s"\#][^\s\#]*)(?=\s|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_MOST_LEVELS = 10
_DNS_PORT = 53
_KEY = re.compile(r"(?:(?P<scheme>\w+)://)?(?P<zone>[^:]*)(?::(?P<port>\d+))?")
_VARIABLE = re.compile(r"\{[$%]")


class Statement(NamedTuple):
    """A line, and the block that it opens."""

    words: Sequence[str]
    comment: str
    line: int
    # Whole lines, the block's included.
    start: int
    end: int
    block: Sequence[Statement] | None = None
    # Where the line with the block's closing brace starts.
    closing: int = 0

    @property
    def name(self) -> str:
        return self.words[0] if self.words else ""

    def named(self, name: str) -> list[Statement]:
        return [statement for statement in self.block or () if statement.name == name]

    def with_nested(self) -> Iterator[Statement]:
        yield self
        for statement in self.block or ():
            yield from statement.with_nested()


def refusal(problem: str, remedy: str) -> Error:
    return Error(f"The Corefile was not changed: {problem}.", "dns_refused", fix=remedy)


def unreadable_line(line: int, problem: str) -> Error:
    remedy = "give each directive and each closing brace a line of its own, with blanks around braces and before a #"
    return refusal(f"line {line} can't be read with certainty, {problem}", remedy)


def parse(text: str) -> list[Statement]:
    """Return the server blocks, snippets and imports. A comment on a line of its own has no words."""
    statements: list[Statement] = []
    lines = _lines(text)
    for line in lines:
        if line.name in ("", "import"):
            statements.append(line)
            continue
        # A server block's zones may take several lines, and its brace one of its own.
        head = line
        while head.words[-1] != "{":
            more = next((later for later in lines if later.words), None)
            if more is None or not (head.words[-1].endswith(",") or more.name == "{"):
                raise unreadable_line(head.line, "since it opens no server block")
            head = head._replace(words=[*head.words, *more.words])
        statements.append(_block(head, lines, 1))
    return statements


def _block(head: Statement, lines: Iterator[Statement], level: int) -> Statement:
    """Return the statement with its block, whose lines it takes from `lines`."""
    if len(head.words) < 2 or {"{", "}"} & set(head.words[:-1]) or level > _MOST_LEVELS:
        raise unreadable_line(head.line, "because of its braces")
    inner: list[Statement] = []
    for line in lines:
        if line.words == ["}"]:
            return head._replace(words=head.words[:-1], end=line.end, block=inner, closing=line.start)
        braces = "".join(word for word in line.words if word in ("{", "}"))
        if line.words[-1:] == ["{"]:
            inner.append(_block(line, lines, level + 1))
        elif not braces or (braces == "{}" and line.words[-1] == "}" and line.name != "{"):
            inner.append(line)
        else:
            raise unreadable_line(line.line, "because of its braces")
    raise unreadable_line(head.line, "since its block is never closed")


def _lines(text: str) -> Iterator[Statement]:
    """Yield each line that has words or a comment. A quoted word may span several lines of the text."""
    start = 1 if text.startswith("\ufeff") else 0
    number = 1
    while start < len(text):
        line = _line(text, start, number)
        if line.words or line.comment:
            yield line
        number += text.count("\n", start, line.end)
        start = line.end


def _line(text: str, start: int, number: int) -> Statement:
    words: list[str] = []
    comment = ""
    position = start
    while True:
        token = _TOKEN.match(text, position)
        if not token or token["quoted"] in ("{", "}", ""):
            raise unreadable_line(number, "because of a quote, a # inside a word, or an unusual blank")
        position = token.end()
        if token["newline"] is not None:
            return Statement(words, comment.rstrip(), number, start, position)
        if token["comment"]:
            comment = token["comment"]
        elif token["word"] or token["quoted"]:
            words.append(token["word"] or token["quoted"])


class _Key(NamedTuple):
    """A zone that a server block serves by plain DNS."""

    block: Statement
    zone: str
    port: int


class ServerBlocks(NamedTuple):
    # The block for the root zone, and the snippets that it may import.
    root: Statement
    snippets: dict[str, Statement]
    port: int
    # What other blocks on that port answer for.
    other_zones: Sequence[str]
    cluster_domain: str
    # Whether any server block has the plugin `reload`, which watches the whole file.
    reloads: bool

    def directives(self) -> list[Statement]:
        """Return the root block's, with those of its snippets."""
        return list(_directives(self.root, self.snippets))

    def has_other_reverse_zone(self, address: str) -> bool:
        """Whether another server block gets the reverse lookups of this address. Its zone may be a network."""
        parsed = ipaddress.ip_address(address)
        for other_zone in self.other_zones:
            with contextlib.suppress(ValueError):
                if "/" in other_zone and parsed in ipaddress.ip_network(other_zone, strict=False):
                    return True
        return is_within(parsed.reverse_pointer, self.other_zones)


def zone(word: str) -> str:
    """Return a zone as names end in it. The root zone is empty."""
    key = _KEY.fullmatch(word)
    return (key["zone"] if key else word).strip(".").lower()


def is_within(name: str, zones: Iterable[str]) -> bool:
    """Whether the name is in any of the zones."""
    return any(not suffix or name == suffix or name.endswith(f".{suffix}") for suffix in zones)


def server_blocks(text: str) -> ServerBlocks:
    """Read a Corefile, and find the server block that our names go into. Refuse one that has no single such block."""
    blocks = [statement for statement in parse(text) if statement.block is not None]
    snippets = {block.name[1:-1]: block for block in blocks if block.name.startswith("(")}
    servers = [block for block in blocks if not block.name.startswith("(")]
    keys = [key for server in servers for key in _keys(server)]
    root = _root_key(keys)
    return ServerBlocks(
        root=root.block,
        snippets=snippets,
        port=root.port,
        other_zones=[key.zone for key in keys if key.port == root.port and key.block is not root.block],
        cluster_domain=_cluster_domain([root.block, *blocks]),
        reloads=any(_has_reload(server, snippets) for server in servers),
    )


def _root_key(keys: Sequence[_Key]) -> _Key:
    roots = [key for key in keys if not key.zone]
    roots = [key for key in roots if key.port == _DNS_PORT] or roots
    if len(roots) != 1:
        remedy = "keep one server block for the root zone, such as .:53"
        raise refusal(f"it has {len(roots)} server blocks for the root zone", remedy)
    return roots[0]


def _cluster_domain(blocks: Sequence[Statement]) -> str:
    """Return the first zone of the plugin `kubernetes` that is not for reverse lookups."""
    for block in blocks:
        for directive in block.named("kubernetes"):
            for domain in map(zone, directive.words[1:]):
                if re.fullmatch(r"[\w.-]+(?<!\.arpa)", domain):
                    return domain
    return "cluster.local"


def _has_reload(block: Statement, snippets: dict[str, Statement]) -> bool:
    imported = snippets.keys() & {" ".join(statement.words[1:]) for statement in block.named("import")}
    others = {name: snippet for name, snippet in snippets.items() if name not in imported}
    return bool(block.named("reload")) or any(_has_reload(snippets[name], others) for name in imported)


def _keys(block: Statement) -> Iterator[_Key]:
    for word in " ".join(block.words).replace(",", " ").split():
        if _VARIABLE.search(word):
            raise refusal(
                f"the zones of line {block.line} come from the environment", "write those zones out in the Corefile"
            )
        key = _KEY.fullmatch(word)
        if key and (key["scheme"] or "dns").lower() == "dns":
            yield _Key(block, zone(word), int(key["port"] or _DNS_PORT))


def _directives(block: Statement, snippets: dict[str, Statement]) -> Iterator[Statement]:
    for statement in block.block or ():
        if _VARIABLE.search(statement.name):
            raise refusal(
                f"the directive on line {statement.line} comes from the environment",
                "write that directive out in the Corefile",
            )
        if statement.name != "import":
            yield statement
            continue
        name = " ".join(statement.words[1:])
        if name not in snippets:
            problem = f"line {statement.line} imports {name!a}, which can't be read from here, and may have hosts"
            raise refusal(problem, "move what it imports into the Corefile, or put the lookup's rows into that file")
        # Without itself, so that a snippet which imports itself is refused too.
        others = {other: snippet for other, snippet in snippets.items() if other != name}
        yield from _directives(snippets[name], others)
