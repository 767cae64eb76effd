# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lines for the journal, which takes a line's priority from its prefix."""

from __future__ import annotations

import contextlib
import os
import re

ERROR, WARNING, INFO = 3, 4, 6


def log(priority: int, text: str) -> None:
    with contextlib.suppress(OSError):
        os.write(2, f"<{priority}>{printable(text)}\n".encode())


def printable(text: str) -> str:
    """Names come from a file that others write, and from processes."""
    return re.sub(r"[^ -z|~]", "?", text)[:2000]


class Condition:
    """A trouble that is logged when it begins or changes, and not each time that it is met."""

    def __init__(self, priority: int) -> None:
        self._priority = priority
        self.text = ""

    def set(self, text: str) -> None:
        text = printable(text)
        if text and text != self.text:
            log(self._priority, text)
        self.text = text
