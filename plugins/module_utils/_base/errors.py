# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The one exception that modules turn into a failure, and the wording of lists and numbers in messages."""

from __future__ import annotations

from typing import Any, Sequence


class Error(Exception):
    """A failure whose text is for the operator, and whose `kind` and `details` are for programs."""

    def __init__(self, message: str, kind: str = "failed", **details: Any) -> None:
        super().__init__(message)
        self.kind = kind
        self.details = details


def listing(items: Sequence[str], separator: str = ", ", limit: int = 20) -> str:
    """Join items for a message that stays readable when there are thousands."""
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return separator.join(items[:limit]) + more


def some(items: Sequence[str], limit: int = 10) -> str:
    """Join the first few items, and count the rest."""
    return listing(items, limit=limit)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
