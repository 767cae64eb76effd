# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The `diff` of a result."""

from __future__ import annotations

from .rewrite import Rewritten

_WHOLE = 100_000
_STEP = 1024


def _shared(one: bytes, other: bytes) -> int:
    """Return a length that both start with, leaving some of it over as context."""
    size, limit = 0, min(len(one), len(other))
    while size + _STEP <= limit and one[size : size + _STEP] == other[size : size + _STEP]:
        size += _STEP
    return max(size - _STEP, 0)


def diff(path: str, outcome: Rewritten) -> dict[str, str]:
    before, after = outcome.before or b"", outcome.after or b""
    header = f"{path} (content)"
    if before == after:
        before = after = b""
    elif max(len(before), len(after)) > _WHOLE:
        # The controller would take minutes to compare a million lines.
        start = before.rfind(b"\n", 0, _shared(before, after)) + 1
        skipped = before.count(b"\n", 0, start)
        header = f"{path} (content from line {skipped + 1})"
        before, after = before[start:], after[start:]
        end = before.find(b"\n", len(before) - _shared(before[::-1], after[::-1])) + 1 or len(before)
        before, after = before[:end], after[: len(after) - len(before) + end]
    return {
        "before_header": header,
        "after_header": header,
        "before": before.decode(errors="backslashreplace"),
        "after": after.decode(errors="backslashreplace"),
    }
