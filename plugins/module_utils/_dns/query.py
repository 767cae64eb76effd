# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ask one name server for a name's addresses: by UDP, or by TCP through the API."""

from __future__ import annotations

import contextlib
import os
import socket
import struct
from typing import NamedTuple

from .._base.errors import listing
from .._kubeapi.client import Api, ApiError
from .._kubeapi.port_forward import PortForward

_A = 1
_AAAA = 28
_FAMILIES = {_A: socket.AF_INET, _AAAA: socket.AF_INET6}
_CLASS_IN = 1
_STATUSES = {0: "no address", 2: "SERVFAIL", 3: "NXDOMAIN", 5: "REFUSED"}
_HEADER_BYTES = 12
# The header after the ID: recursion is desired, and one question and one additional record follow.
_FLAGS_AND_COUNTS = struct.pack("!5H", 0x0100, 1, 0, 0, 1)
# It lets an answer be longer than 512 bytes.
_EDNS = b"\0" + struct.pack("!HHIH", 41, 4096, 0, 0)
# What follows a record's name: its type, class, time to live and size.
_RECORD_HEAD = struct.Struct("!HHIH")
_POINTER = 0xC0
_TRIES = 2
_UDP_SECONDS = 1.0


class Reply(NamedTuple):
    addresses: frozenset[str] = frozenset()
    # What to call a reply that has no address.
    status: str = "nothing"

    def __str__(self) -> str:
        return listing(sorted(self.addresses), " and ", 3) or self.status


class _Query:
    def __init__(self, name: str, ipv6: bool) -> None:
        labels = b"".join(bytes([len(label)]) + label for label in name.encode().split(b"."))
        self._id = os.urandom(2)
        self._question = labels + b"\0" + struct.pack("!HH", _AAAA if ipv6 else _A, _CLASS_IN)
        self.message = self._id + _FLAGS_AND_COUNTS + self._question + _EDNS

    def read(self, message: bytes) -> Reply:
        """Return the reply as a resolver would take it. Raise ValueError if it is malformed, or to another query."""
        if not message.startswith(self._id):
            raise ValueError("the reply is to another query")
        reply = read_reply(message)
        if reply.addresses and not message.startswith(self._question, _HEADER_BYTES):
            # Resolvers drop such a reply, which a rewrite can cause.
            return Reply(status="with a different name")
        return reply


def ask(server: str, port: int, name: str, ipv6: bool = False) -> Reply:
    """Ask by UDP from this node. Silence gives an empty reply."""
    family = socket.AF_INET6 if ":" in server else socket.AF_INET
    for _try in range(_TRIES):
        query = _Query(name, ipv6)
        with contextlib.suppress(OSError, ValueError), socket.socket(family, socket.SOCK_DGRAM) as channel:
            channel.settimeout(_UDP_SECONDS)
            channel.connect((server, port))
            channel.send(query.message)
            return query.read(channel.recv(65535))
    return Reply()


class ForwardedServer:
    """A name server in a pod, for a node that has no way to the pod network. One connection serves many queries."""

    def __init__(self, api: Api, pod_path: str, port: int) -> None:
        self._api = api
        self._pod_path = pod_path
        self._port = port
        self._connection: PortForward | None = None

    def ask(self, name: str, ipv6: bool = False) -> Reply:
        """Silence gives an empty reply, whose status has any reason that the API gave."""
        # CoreDNS closes a connection that is idle, or has served many queries.
        for _try in range(_TRIES):
            try:
                return self._exchange(_Query(name, ipv6))
            except ApiError as error:
                return Reply(status=f"nothing (the API forwards no port to it: {error})")
            except (OSError, ValueError):
                self._disconnect()
        return Reply()

    def _exchange(self, query: _Query) -> Reply:
        if self._connection is None:
            self._connection = PortForward(self._api, self._pod_path, self._port)
        # Over TCP, each message comes after its length.
        self._connection.send(struct.pack("!H", len(query.message)) + query.message)
        length = int.from_bytes(self._connection.receive(2), "big")
        return query.read(self._connection.receive(length))

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


def read_reply(message: bytes) -> Reply:
    """Return the addresses and the status in a reply. Raise ValueError if it is malformed."""
    addresses = set()
    position = _HEADER_BYTES
    try:
        questions, answers = struct.unpack_from("!HH", message, 4)
        for _question in range(questions):
            position = _after_name(message, position) + 4
        for _answer in range(answers):
            position = _after_name(message, position)
            record_type, _class, _ttl, size = _RECORD_HEAD.unpack_from(message, position)
            position += _RECORD_HEAD.size
            if record_type in _FAMILIES:
                addresses.add(socket.inet_ntop(_FAMILIES[record_type], message[position : position + size]))
            position += size
    except (IndexError, struct.error):
        raise ValueError("the reply is cut short") from None
    code = message[3] & 0xF
    return Reply(frozenset(addresses), _STATUSES.get(code, f"the error code {code}"))


def _after_name(message: bytes, position: int) -> int:
    """Return where the name at this position ends: in an empty label, or in a pointer to its rest."""
    while 0 < message[position] < _POINTER:
        position += message[position] + 1
    is_pointer = message[position] >= _POINTER
    return position + (2 if is_pointer else 1)
