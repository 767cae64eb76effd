# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Large values travel as one short string, which Ansible neither walks nor templates."""

from __future__ import annotations

import binascii
import zlib


def pack(text: str) -> str:
    return binascii.b2a_base64(zlib.compress(text.encode()), newline=False).decode()


def unpack(packed: str) -> str:
    """Undo `pack`, or raise ValueError."""
    try:
        return zlib.decompress(binascii.a2b_base64(packed)).decode()
    except zlib.error as error:
        raise ValueError("not packed text") from error
