# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The little of YAML that configuration files need. Nodes have no YAML library that we may count on."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple, Sequence

_KEY_AND_VALUE = re.compile(r"""("[^"]*"|'[^']*'|[^\s"'#][^#]*?)\s*:(?:\s+(.*))?""")
# Neither an anchor nor a tag changes the text of a value.
_BEFORE_VALUE = re.compile(r"^(&\S+\s*)?(!!\w+\s*)?(#.*)?")
_QUOTED = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^']|'')*')\s*(?:#.*)?""")
_BLOCK_SCALAR_HEADER = re.compile(r"[|>][+-]?")
_PLAIN_WORD = re.compile(r"[\w/.~+-]*")
_NULLS = ("null", "~")
_EMPTY_COLLECTIONS = ("{}", "[]")


class _Line(NamedTuple):
    indent: int
    text: str

    @property
    def is_item(self) -> bool:
        return self.text == "-" or self.text.startswith("- ")


class _Value(NamedTuple):
    """A value that has not been parsed yet."""

    # What follows its key on the same line.
    inline: str
    below: Sequence[_Line]

    def text(self) -> str:
        return " ".join([self.inline, *(line.text for line in self.below)]).strip()


class _Entry(NamedTuple):
    """A mapping's key or a sequence's item, with the lines that belong to it."""

    head: _Line
    below: list[_Line]

    def as_pair(self) -> tuple[str, _Value] | None:
        """Return the key and its value, or None if the line has no key."""
        match = _KEY_AND_VALUE.fullmatch(self.head.text)
        if not match:
            return None
        return match[1].strip("\"' \t"), _Value(_BEFORE_VALUE.sub("", match[2] or ""), self.below)

    def as_item(self) -> _Value:
        """Return what follows the dash, as if it began on a line of its own."""
        text = self.head.text[1:].lstrip()
        if not text:
            return _Value("", self.below)
        indent = self.head.indent + len(self.head.text) - len(text)
        return _Value("", [_Line(indent, text), *self.below])


def parse_boolean(value: object) -> bool | None:
    """Read a boolean, or the text of one as YAML, INI or a command line leaves it. Return None for anything else."""
    text = str(value).lower()
    if text in ("true", "yes", "on", "1", "1.0", "y", "t"):
        return True
    if text in ("false", "no", "off", "0", "0.0", "n", "f"):
        return False
    return None


def parse_yaml(text: str) -> Any:
    """Parse JSON, or block mappings and sequences of strings: all that tools put in a kubeconfig.

    Raise ValueError, whose text has nothing of the file in it, on anything else.
    """
    lines = _lines(text)
    return _parse_json(lines) if _is_json(lines) else _parse(_Value("", lines))


def lookup(text: str, path: Sequence[str]) -> str | None:
    """Return the scalar under the nested keys, or None if it is not set. The rest of the document may be any YAML.

    Raise ValueError, as parse_yaml does, where the value takes more YAML than this knows.
    """
    if path[-1] not in text:
        return None
    lines = _lines(text)
    if _is_json(lines):
        return _lookup_in_json(_parse_json(lines), path)
    value = _Value("", lines)
    for key in path:
        if value.inline:
            if path[-1] in value.text():
                raise ValueError("not a block mapping")
            return None
        pairs = (entry.as_pair() for entry in _entries(value.below) if entry.head.indent == value.below[0].indent)
        # The last of two equal keys wins.
        mapping = dict(filter(None, pairs))
        if key not in mapping:
            return None
        value = mapping[key]
    return _certain_scalar(value)


def _lines(text: str) -> list[_Line]:
    """Return the lines that are neither blank, a comment, a directive nor the start of a document."""
    lines = []
    for line in text.lstrip("\ufeff").split("\n"):
        content = line.strip()
        if content not in ("", "---") and not content.startswith("#") and not line.startswith(("---", "%")):
            lines.append(_Line(len(line) - len(line.lstrip(" ")), content))
    return lines


def _entries(lines: Sequence[_Line]) -> list[_Entry]:
    """Cut a mapping or a sequence into its entries."""
    entries: list[_Entry] = []
    for line in lines:
        if entries and _belongs_to(line, entries[-1]):
            entries[-1].below.append(line)
        else:
            entries.append(_Entry(line, []))
    return entries


def _belongs_to(line: _Line, entry: _Entry) -> bool:
    if line.indent != entry.head.indent:
        return line.indent > entry.head.indent
    # A key's sequence need not be indented.
    pair = entry.as_pair() if line.is_item and not entry.head.is_item else None
    if pair is None:
        return False
    _key, value = pair
    return not value.inline


def _parse(value: _Value) -> Any:
    if value.inline or not value.below:
        return _scalar(value)
    entries = _entries(value.below)
    first = entries[0]
    if not (first.head.is_item or first.as_pair()):
        return _scalar(value)
    if any((entry.head.indent, entry.head.is_item) != (first.head.indent, first.head.is_item) for entry in entries):
        raise ValueError("indentation")
    if first.head.is_item:
        return [_parse(entry.as_item()) for entry in entries]
    mapping = {}
    for entry in entries:
        pair = entry.as_pair()
        if pair is None:
            raise ValueError("no key")
        key, nested = pair
        mapping[key] = _parse(nested)
    return mapping


def _scalar(value: _Value) -> str | None:
    """Return the value's lines as one text, or None if it is empty."""
    text = value.text()
    if not text:
        return None
    header = value.inline or value.below[0].text
    if _BLOCK_SCALAR_HEADER.fullmatch(header):
        text = text[len(header) :].lstrip()
    quoted = _QUOTED.fullmatch(text)
    if quoted and text.startswith('"'):
        return str(json.loads(quoted[1]))
    if quoted:
        return quoted[1][1:-1].replace("''", "'")
    text = text.partition(" #")[0].rstrip()
    return None if text in (*_NULLS, *_EMPTY_COLLECTIONS) else text


def _certain_scalar(value: _Value) -> str:
    """Return a scalar that is in quotes, is one plain word, or is empty. Raise ValueError for any other value."""
    text = _scalar(value) or ""
    is_quoted = value.inline.startswith(("'", '"'))
    is_plain = _PLAIN_WORD.fullmatch(text) and not value.inline.startswith(("|", ">", "{", "["))
    if not (is_quoted or is_plain):
        raise ValueError("not a plain scalar")
    return text


def _is_json(lines: Sequence[_Line]) -> bool:
    return bool(lines) and lines[0].text.startswith("{")


def _parse_json(lines: Sequence[_Line]) -> Any:
    try:
        return json.loads("\n".join(line.text for line in lines))
    except (ValueError, RecursionError):
        raise ValueError("not JSON") from None


def _lookup_in_json(value: Any, path: Sequence[str]) -> str | None:
    for key in path:
        if not isinstance(value, dict) or key not in value:
            return None
        value = value[key]
    if isinstance(value, (dict, list)):
        raise ValueError("not a scalar")
    return value if isinstance(value, str) else json.dumps(value)
