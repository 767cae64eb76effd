# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a Corefile into statements that know their place in it. Whatever CoreDNS might read otherwise is refused."""

from __future__ import annotations

import re
from typing import Iterator, NamedTuple, Sequence

from .._base.errors import Error

_TOKEN = re.compile(
    r"""[ \t]+ | (?P<newline>\r?\n|\Z) | (?P<comment>\#[^\r\n]*)
    | "(?P<quoted>(?:[^"\\]|\\.)*)"(?=\s|\Z) | (?P<word>[^\s"\#][^\s\#]*)(?=\s|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_MOST_LEVELS = 10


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


def refusal(problem: str, remedy: str) -> Error:
    return Error(f"The Corefile was not changed: {problem}.", "dns_refused", fix=remedy)


def unclear(line: int, problem: str) -> Error:
    remedy = "give each directive and each closing brace a line of its own, with blanks around braces and before a #"
    return refusal(f"line {line} can't be read with certainty, {problem}", remedy)


def parse(text: str) -> list[Statement]:
    """Return the server blocks, snippets and imports. A comment on a line of its own has no words."""
    found: list[Statement] = []
    lines = _lines(text)
    for line in lines:
        if line.name in ("", "import"):
            found.append(line)
            continue
        # A server block's zones may take several lines, and its brace one of its own.
        while line.words[-1] != "{":
            more = next((one for one in lines if one.words), None)
            if more is None or not (line.words[-1].endswith(",") or more.name == "{"):
                raise unclear(line.line, "since it opens no server block")
            line = line._replace(words=[*line.words, *more.words])
        found.append(_block(line, lines, 1))
    return found


def _block(head: Statement, lines: Iterator[Statement], level: int) -> Statement:
    if len(head.words) < 2 or {"{", "}"} & set(head.words[:-1]) or level > _MOST_LEVELS:
        raise unclear(head.line, "because of its braces")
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
            raise unclear(line.line, "because of its braces")
    raise unclear(head.line, "since its block is never closed")


def _lines(text: str) -> Iterator[Statement]:
    start = position = int(text.startswith("\ufeff"))
    words: list[str] = []
    comment, number = "", 1
    while start < len(text):
        token = _TOKEN.match(text, position)
        if not token or token["quoted"] in ("{", "}", ""):
            raise unclear(number, "because of a quote, a # inside a word, or an unusual blank")
        position = token.end()
        comment = token["comment"] or comment
        words += filter(None, (token["word"], token["quoted"]))
        if token["newline"] is not None:
            if words or comment:
                yield Statement(words, comment.rstrip(), number, start, position)
            words, comment, number, start = [], "", number + text.count("\n", start, position), position
