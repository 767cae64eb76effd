# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Short wording for lists that may be long."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._base.errors import listing


def some(items: Sequence[str], limit: int = 10) -> str:
    """Join the first few items, and count the rest."""
    return listing(items, limit=limit)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
