# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard's only credential."""

from __future__ import annotations

from typing import NamedTuple


class Access(NamedTuple):
    # Of this node's own apiserver.
    address: str
    port: int
    ca: str
    token: str

    def __repr__(self) -> str:
        return f"Access({self.address}, {self.port})"
