# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read another program's configuration file."""

from __future__ import annotations

import json
from typing import Any, Mapping

from .._base.yaml import parse_yaml
from .proc import read_system_file


def read_config(path: str, root: str = "/") -> Mapping[str, Any]:
    """Return the settings in a file of JSON or YAML, or none if it is missing or can't be understood."""
    text = read_system_file(root, path).decode("utf-8-sig", "replace")
    for parse in (json.loads, parse_yaml):
        try:
            document = parse(text)
        except (ValueError, RecursionError):
            continue
        return document if isinstance(document, dict) else {}
    return {}
