# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ask one name server for a name's addresses."""

from __future__ import annotations

import contextlib
import os
import socket
import struct

_A, _AAAA = 1, 28
# It lets an answer be longer than 512 bytes.
_EDNS = b"\0" + struct.pack("!HHIH", 41, 4096, 0, 0)
_TRIES, _PATIENCE = 2, 1.0


def addresses(server: str, port: int, name: str, ipv6: bool = False) -> set[str]:
    """A server that says nothing gives none."""
    labels = b"".join(bytes([len(label)]) + label for label in name.encode().split(b"."))
    question = labels + b"\0" + struct.pack("!HH", _AAAA if ipv6 else _A, 1)
    family = socket.AF_INET6 if ":" in server else socket.AF_INET
    for _ in range(_TRIES):
        query = os.urandom(2) + struct.pack("!5H", 0x0100, 1, 0, 0, 1) + question + _EDNS
        with contextlib.suppress(OSError, ValueError), socket.socket(family, socket.SOCK_DGRAM) as channel:
            channel.settimeout(_PATIENCE)
            channel.connect((server, port))
            channel.send(query)
            if (reply := channel.recv(65535))[:2] == query[:2]:
                return read_reply(reply)
    return set()


def read_reply(reply: bytes) -> set[str]:
    """Raise ValueError if it is malformed."""
    found, position = set(), 12
    try:
        questions, answers = struct.unpack_from("!HH", reply, 4)
        for _ in range(questions):
            position = _after_name(reply, position) + 4
        for _ in range(answers):
            position = _after_name(reply, position) + 10
            kind, _class, _ttl, size = struct.unpack_from("!HHIH", reply, position - 10)
            if kind in (_A, _AAAA):
                family = socket.AF_INET if kind == _A else socket.AF_INET6
                found.add(socket.inet_ntop(family, reply[position : position + size]))
            position += size
    except (IndexError, struct.error):
        raise ValueError("the reply is cut short") from None
    return found


def _after_name(reply: bytes, position: int) -> int:
    # A name ends in an empty label, or in a pointer to its rest.
    while 0 < reply[position] < 0xC0:
        position += reply[position] + 1
    return position + (2 if reply[position] else 1)
