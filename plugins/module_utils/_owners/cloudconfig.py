# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read one setting from cloud-init's YAML. Nodes have no YAML library that we may count on."""

from __future__ import annotations

import json
import re
from typing import Sequence

_KEY = r"""( *)(["']?)([\w-]+)\2[ \t]*:(?:[ \t]+(.*))?"""
_SCALAR = r"""(?:&\S+\s+)?(?:!!\w+\s+)?(?:"([^"\\]*)"|'([^']*)'|([\w/.~+-]*))(?:\s+#.*|\s*)"""


def lookup(text: str, path: Sequence[str]) -> str | None:
    """Return the scalar under the nested keys, or None if it is not set.

    Raise ValueError, whose text has nothing of the file in it, where the value takes more YAML than this knows.
    """
    if path[-1] not in text:
        return None
    lines = [line.rstrip() for line in text.lstrip("\ufeff").split("\n")]
    lines = [line for line in lines if line and not line.lstrip().startswith("#") and not re.match(r"---|%", line)]
    if lines and lines[0].lstrip().startswith("{"):
        return _from_json("\n".join(lines), path)
    for depth, key in enumerate(path, 1):
        found = _section(lines, key)
        if found is None:
            return None
        value, lines = found
        if depth < len(path) and not re.fullmatch(r"(&\S+)?", value):
            if any(path[-1] in line for line in [value, *lines]):
                raise ValueError("not a block mapping")
            return None
    match = re.fullmatch(_SCALAR, " ".join([value, *(line.strip() for line in lines)]).strip())
    if not match:
        raise ValueError("not a plain scalar")
    return "".join(match.groups(""))


def _section(lines: Sequence[str], key: str) -> tuple[str, list[str]] | None:
    """Return what follows the key on its line, and the lines nested under it. The last of two equal keys wins."""
    indents = [len(line) - len(line.lstrip(" ")) for line in lines]
    for index in reversed(range(len(lines))):
        match = re.fullmatch(_KEY, lines[index]) if indents[index] == indents[0] else None
        if match and match.group(3) == key:
            end = next((later for later in range(index + 1, len(lines)) if indents[later] <= indents[0]), len(lines))
            value = match.group(4) or ""
            return "" if value.startswith("#") else value, list(lines[index + 1 : end])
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
