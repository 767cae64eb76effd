# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Tell a fight from bad luck, and keep out of it."""

from __future__ import annotations

import math

STRIKES = 5
LASTING = 1.0
PAUSE = 60.0


class Backoff:
    """After five repairs in a row that were each undone within a second, there is one a minute until one lasts."""

    def __init__(self, pause: float = PAUSE) -> None:
        self._pause = pause
        self._strikes = 0
        self._repaired_at = -math.inf
        self._repair_stands = False
        self._right_since: float | None = None

    @property
    def active(self) -> bool:
        return self._strikes >= STRIKES and self._pause > 0

    def allows(self, now: float) -> bool:
        return not self.active or now >= self._repaired_at + self._pause

    def repaired(self, now: float) -> None:
        self._repaired_at, self._right_since, self._repair_stands = now, now, True

    def found_right(self, now: float) -> None:
        if self._right_since is None:
            self._right_since = now
        elif now - self._right_since >= LASTING:
            self._strikes, self._repair_stands = 0, False

    def found_damaged(self, since: float) -> None:
        if self._right_since is not None:
            self._strikes = self._strikes + self._repair_stands if since - self._right_since < LASTING else 0
        self._right_since, self._repair_stands = None, False

    def next_look(self, now: float) -> float:
        """Return when the passing of time alone changes something."""
        if self._right_since is not None:
            due = self._right_since + LASTING if self._strikes else math.inf
        else:
            due = self._repaired_at + self._pause if self.active else math.inf
        return due if due > now else math.inf
