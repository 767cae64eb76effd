# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The little of YAML that configuration files need. Nodes have no YAML library that we may count on."""

from __future__ import annotations

import json
import re
from itertools import takewhile
from typing import Any, Sequence

_KEY = re.compile(r"""("[^"]*"|'[^']*'|[^\s"'#][^#]*?)\s*:(?:\s+(.*))?""")


def parse_boolean(value: object) -> bool | None:
    """Read a boolean, or the text of one as YAML, INI or a command line leaves it. Return None for anything else."""
    text = str(value).lower()
    if text in ("true", "yes", "on", "1", "1.0", "y", "t"):
        return True
    return False if text in ("false", "no", "off", "0", "0.0", "n", "f") else None


def parse_yaml(text: str) -> Any:
    """Parse block mappings and sequences of strings: all that tools put in a kubeconfig. Raise ValueError on others."""
    lines = _lines(text)[::-1]
    document = _block(lines) if lines else None
    if lines:
        raise ValueError("indentation")
    return document


def lookup(text: str, path: Sequence[str]) -> str | None:
    """Return the scalar under the nested keys, or None if it is not set. The rest of the document may be any YAML.

    Raise ValueError, whose text has nothing of the file in it, where the value takes more YAML than this knows.
    """
    if path[-1] not in text:
        return None
    lines = [line for line in _lines(text.lstrip("\ufeff")) if line[0] or not re.match(r"---|%", line[1])]
    if lines and lines[0][1].startswith("{"):
        return _from_json("\n".join(line for _indent, line in lines), path)
    for depth, key in enumerate(path, 1):
        found = _section(lines, key)
        if found is None:
            return None
        value, lines = found
        if depth < len(path) and value:
            if path[-1] in f"{value} {lines}":
                raise ValueError("not a block mapping")
            return None
    is_quoted = value.startswith(("'", '"'))
    scalar = "" if re.match(r"[|>{\[]", value) else _scalar(value, lines[::-1], -1) or ""
    if (value and not (scalar or is_quoted or value in ("null", "~"))) or not (
        is_quoted or re.fullmatch(r"[\w/.~+-]*", scalar)
    ):
        raise ValueError("not a plain scalar")
    return str(scalar)


def _section(lines: Sequence[tuple[int, str]], key: str) -> tuple[str, list[tuple[int, str]]] | None:
    """Return what follows the key on its line, and the lines nested under it. The last of two equal keys wins."""
    for index, (indent, line) in reversed(list(enumerate(lines))):
        pair = _KEY.fullmatch(line) if indent == lines[0][0] else None
        if pair and pair[1].strip("\"' \t") == key:
            nested = takewhile(lambda later: later[0] > lines[0][0], lines[index + 1 :])
            # Neither an anchor nor a tag changes the text of a value.
            return re.sub(r"^(&\S+\s*)?(!!\w+\s*)?(#.*)?", "", pair[2] or ""), list(nested)
    return None


def _from_json(text: str, path: Sequence[str]) -> str | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError("not JSON") from None
    for key in path:
        if not isinstance(value, dict) or key not in value:
            return None
        value = value[key]
    if isinstance(value, (dict, list)):
        raise ValueError("not a scalar")
    return value if isinstance(value, str) else json.dumps(value)


def _lines(text: str) -> list[tuple[int, str]]:
    """Return the indentation and the text of each line that is no comment."""
    return [
        (len(line) - len(line.lstrip(" ")), line.strip())
        for line in text.split("\n")
        if line.strip() not in ("", "---") and not line.lstrip().startswith("#")
    ]


def _is_item(line: str) -> bool:
    return line == "-" or line.startswith("- ")


def _block(lines: list[tuple[int, str]]) -> Any:
    """Take one value from the end of `lines`, which is a stack of (indentation, text)."""
    indent, first = lines[-1]
    if _is_item(first):
        items = []
        while lines and lines[-1][0] == indent and _is_item(lines[-1][1]):
            line = lines.pop()[1]
            rest = line[1:].lstrip()
            if rest:
                lines.append((indent + len(line) - len(rest), rest))
            items.append(_block(lines) if lines and lines[-1][0] > indent else None)
        return items
    if not _KEY.fullmatch(first):
        return _scalar(lines.pop()[1], lines, indent - 1)
    mapping = {}
    while lines and lines[-1][0] == indent and not _is_item(lines[-1][1]):
        pair = _KEY.fullmatch(lines.pop()[1])
        if not pair:
            raise ValueError("no key")
        value = None
        if pair[2] and not pair[2].startswith("#"):
            value = _scalar(pair[2], lines, indent)
        elif lines and (lines[-1][0] > indent or (lines[-1][0] == indent and _is_item(lines[-1][1]))):
            value = _block(lines)
        mapping[pair[1].strip("\"'")] = value
    return mapping


def _scalar(text: str, lines: list[tuple[int, str]], indent: int) -> Any:
    parts = [] if re.fullmatch(r"[|>][+-]?", text) else [text]
    while lines and lines[-1][0] > indent:
        parts.append(lines.pop()[1])
    text = " ".join(parts).strip()
    quoted = re.fullmatch(r"""("(?:[^"\\]|\\.)*"|'(?:[^']|'')*')\s*(?:#.*)?""", text)
    if quoted:
        return json.loads(quoted[1]) if text[0] == '"' else quoted[1][1:-1].replace("''", "'")
    text = text.partition(" #")[0].rstrip()
    return None if text in ("null", "~", "{}", "[]") else text
