# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The little of YAML that configuration files need. Nodes have no YAML library that we may count on."""

from __future__ import annotations

import json
import re
from typing import Any

_KEY = re.compile(r"""("[^"]*"|'[^']*'|[^\s"'#][^#]*?):(?:\s+(.*))?""")


def parse_boolean(value: object) -> bool | None:
    """Read a boolean, or the text of one as YAML, INI or a command line leaves it. Return None for anything else."""
    text = str(value).lower()
    if text in ("true", "yes", "on", "1", "1.0", "y", "t"):
        return True
    return False if text in ("false", "no", "off", "0", "0.0", "n", "f") else None


def parse_yaml(text: str) -> Any:
    """Parse block mappings and sequences of strings: all that tools put in a kubeconfig. Raise ValueError on others."""
    lines = [
        (len(line) - len(line.lstrip(" ")), line.strip())
        for line in reversed(text.split("\n"))
        if line.strip() not in ("", "---") and not line.lstrip().startswith("#")
    ]
    document = _block(lines) if lines else None
    if lines:
        raise ValueError("indentation")
    return document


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
    text = " ".join(parts)
    quoted = re.fullmatch(r"""("(?:[^"\\]|\\.)*"|'(?:[^']|'')*')\s*(?:#.*)?""", text)
    if quoted:
        return json.loads(quoted[1]) if text[0] == '"' else quoted[1][1:-1].replace("''", "'")
    text = text.partition(" #")[0].rstrip()
    return None if text in ("null", "~", "{}", "[]") else text
