# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A TCP connection to a pod through the apiserver and the pod's kubelet, as `kubectl port-forward` makes one.

It is a WebSocket (RFC 6455). Each message begins with its channel, and each channel with the port's number.
"""

from __future__ import annotations

import base64
import os
import struct

from .client import CONNECTION_ERRORS, REQUEST_TIMEOUT, Answer, Api, ApiError

_SWITCHING_PROTOCOLS = 101
_DATA_CHANNEL = b"\0"
_PORT_BYTES = 2

_CONTINUATION = 0x0
_BINARY = 0x2
_CLOSE = 0x8
_PING = 0x9
_PONG = 0xA
_OPCODE_BITS = 0x0F
_FINAL_BIT = 0x80
_MASK_BIT = 0x80
# In place of a frame's length, these say that the length follows in two bytes, or in eight.
_SHORT_LENGTH = 126
_LONG_LENGTH = 127


class PortForward:
    """`pod_path` is the pod's path in the API. Raise ApiError if the API makes no connection to it."""

    def __init__(self, api: Api, pod_path: str, port: int) -> None:
        headers = {
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Key": base64.b64encode(os.urandom(16)).decode(),
            "Sec-WebSocket-Protocol": "v4.channel.k8s.io",
            "Sec-WebSocket-Version": "13",
        }
        try:
            self._connection = api.client.connect(api.address, api.port, REQUEST_TIMEOUT)
            path = f"{pod_path}/portforward?ports={port}"
            self._response = api.client.request(self._connection, "GET", path, headers=headers)
            refusal = None if self._response.status == _SWITCHING_PROTOCOLS else Answer.of(self._response)
        except CONNECTION_ERRORS as error:
            refusal = Answer.of_failure(error, REQUEST_TIMEOUT)
        if refusal:
            raise ApiError(refusal.message(), refusal)
        self._channel = b""
        self._received = b""
        self._to_skip = _PORT_BYTES

    def send(self, data: bytes) -> None:
        """Send less than 64 KiB."""
        self._send_frame(_BINARY, _DATA_CHANNEL + data)

    def receive(self, size: int) -> bytes:
        """Return exactly this many bytes from the pod, or raise OSError."""
        end = self._to_skip + size
        while len(self._received) < end:
            self._take_frame()
        data = self._received[self._to_skip : end]
        self._received = self._received[end:]
        self._to_skip = 0
        return data

    def close(self) -> None:
        self._connection.close()

    def _send_frame(self, opcode: int, payload: bytes) -> None:
        if len(payload) < _SHORT_LENGTH:
            header = struct.pack("!BB", _FINAL_BIT | opcode, _MASK_BIT | len(payload))
        else:
            header = struct.pack("!BBH", _FINAL_BIT | opcode, _MASK_BIT | _SHORT_LENGTH, len(payload))
        mask = os.urandom(4)
        masked = bytes(byte ^ mask[index % 4] for index, byte in enumerate(payload))
        self._connection.sock.sendall(header + mask + masked)

    def _take_frame(self) -> None:
        flags, length = self._read(2)
        if length == _SHORT_LENGTH:
            length = int.from_bytes(self._read(2), "big")
        elif length == _LONG_LENGTH:
            length = int.from_bytes(self._read(8), "big")
        payload = self._read(length)
        opcode = flags & _OPCODE_BITS
        if opcode == _CLOSE:
            raise ConnectionResetError
        if opcode == _PING:
            self._send_frame(_PONG, payload)
        if opcode == _BINARY:
            self._channel = payload[:1]
            payload = payload[1:]
        if opcode in (_BINARY, _CONTINUATION) and self._channel == _DATA_CHANNEL:
            self._received += payload

    def _read(self, size: int) -> bytes:
        # The response's buffer may hold the first frames already.
        data = self._response.fp.read(size)
        if len(data) < size:
            raise ConnectionResetError
        return data
