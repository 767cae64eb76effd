# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Copies of the file from before a change."""

from __future__ import annotations

import os
import re
from datetime import datetime, timezone

from .disk import remove, write_new
from .rewrite import stand_in

KEEP = 5


def backup_name(path: str) -> str:
    return f"{path}.kubehosts-{datetime.now(timezone.utc):%Y%m%dT%H%M%S.%f}Z~"


def save(path: str, content: bytes, like: int | None) -> str:
    """Store the content beside the file. The caller's lock keeps two runs from picking one name."""
    name = backup_name(path)
    spare = stand_in(path, "backup")
    write_new(spare, content, like)
    try:
        os.rename(spare, name)
    finally:
        remove(spare)
    return name


def prune(path: str, newest: str) -> None:
    """Delete all but the last few of our backups. `newest` stays even if the clock has gone back."""
    folder, name = os.path.split(path)
    pattern = re.compile(re.escape(name) + r"\.kubehosts-\d{8}T\d{6}\.\d{6}Z~")
    backups = {os.path.join(folder, entry) for entry in os.listdir(folder) if pattern.fullmatch(entry)}
    older = sorted(backups - {newest}, reverse=True)
    for backup in older[KEEP - 1 :]:
        remove(backup)
