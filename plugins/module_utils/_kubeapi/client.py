# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""HTTPS to an apiserver, verified against the cluster's CA. http.client takes no proxy from the environment."""

from __future__ import annotations

import contextlib
import http.client
import ipaddress
import json
import os
import socket
import ssl
import time
from typing import Any, Callable, Mapping, NamedTuple

from .._base.errors import Error
from .kubeconfig import Credentials

# ssl.VERIFY_X509_PARTIAL_CHAIN from Python 3.10 on. As for Go, the cluster's CA need not be a root.
_PARTIAL_CHAIN = 0x80000
# X509_V_ERR_HOSTNAME_MISMATCH and X509_V_ERR_IP_ADDRESS_MISMATCH
_WRONG_NAME = (62, 64)
REQUEST_TIMEOUT = 10
CONNECTION_ERRORS = (OSError, ValueError, http.client.HTTPException)


class ApiError(Error):
    """The API gave no answer, or not the one that was asked for."""

    def __init__(self, message: str, answer: Answer) -> None:
        super().__init__(message)
        self.answer = answer


class ForbiddenError(ApiError):
    """Our credentials may not do that."""


class Answer(NamedTuple):
    # 0 if there was no answer; `body` then says why.
    status: int
    body: bytes
    timed_out: bool = False
    # The server's certificate is not from this CA, or the server turned ours down.
    distrusted: bool = False
    # The seconds after which the server wants to be asked again.
    retry_after: int = 0

    @classmethod
    def of(cls, response: http.client.HTTPResponse) -> Answer:
        delay = response.getheader("Retry-After", "")
        return cls(response.status, response.read(), retry_after=int(delay) if delay.isdecimal() else 1)

    @classmethod
    def of_failure(cls, error: Exception, timeout: float) -> Answer:
        if isinstance(error, socket.timeout):
            return cls(0, f"no answer within {timeout:.0f} s".encode(), timed_out=True)
        cause = getattr(error, "verify_message", None) or getattr(error, "strerror", None) or str(error)
        distrusted = isinstance(error, ssl.SSLCertVerificationError) or "ALERT" in cause
        return cls(0, (f"TLS: {cause}" if distrusted else cause).encode(), distrusted=distrusted)

    @property
    def refused(self) -> bool:
        """Whether the credentials were rejected, or lack the right."""
        return self.status in (401, 403)

    def message(self) -> str:
        """Return what went wrong, in one short line."""
        text = self.body.decode(errors="replace")
        with contextlib.suppress(ValueError, KeyError, TypeError):
            text = str(json.loads(text)["message"])
        # /readyz lists every check, and marks those that fail.
        failed = [line[3:].partition(" failed")[0] for line in text.splitlines() if line.startswith("[-]")]
        text = f"failing checks: {', '.join(failed)}" if failed else " ".join(text.split())
        return (f"HTTP {self.status}, {text}" if self.status else text)[:400]

    def document(self, purpose: str, object_hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
        """Return the JSON of a successful answer, or raise Error: "Could not `purpose`"."""
        if self.status != 200:
            raise (ForbiddenError if self.status == 403 else ApiError)(f"Could not {purpose}: {self.message()}", self)
        try:
            return json.loads(self.body, object_hook=object_hook)
        except (ValueError, RecursionError):
            raise Error(f"Could not {purpose}: the answer is not JSON") from None


class Client:
    """`resolve` may turn a server's name into its address, before the system's resolver is asked."""

    def __init__(self, credentials: Credentials, resolve: Callable[[str], str] = str) -> None:
        self.ca = credentials.ca
        self._resolve = resolve
        self._headers = {"Authorization": f"Bearer {credentials.token}"} if credentials.token else {}
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._context.verify_flags |= _PARTIAL_CHAIN
        try:
            self._context.load_verify_locations(cadata=credentials.ca.decode("ascii", "ignore"))
            if credentials.certificate:
                with contextlib.ExitStack() as pipes:
                    certificate_path = _as_file(credentials.certificate, pipes)
                    key_path = _as_file(credentials.key, pipes)
                    self._context.load_cert_chain(certificate_path, key_path, password=lambda: b"")
        except (OSError, ValueError):
            raise Error("its certificates or key are not valid PEM") from None

    def get(self, address: str, port: int, path: str, timeout: float) -> Answer:
        return self.send("GET", address, port, path, timeout)

    def send(self, method: str, address: str, port: int, path: str, timeout: float, body: object = None) -> Answer:
        """Within `timeout`, ask again as often as a busy server says to. No one try waits over REQUEST_TIMEOUT."""
        deadline = time.monotonic() + timeout
        while True:
            allowed = min(deadline - time.monotonic(), REQUEST_TIMEOUT)
            answer = self._send_once(method, address, port, path, allowed, body)
            delay = max(answer.retry_after, 0.1)
            if answer.status != 429 or time.monotonic() + delay >= deadline:
                return answer
            time.sleep(delay)

    def _send_once(self, method: str, address: str, port: int, path: str, timeout: float, body: object) -> Answer:
        try:
            with contextlib.closing(self.connect(address, port, max(timeout, 0.01))) as connection:
                return Answer.of(self.request(connection, method, path, body))
        except CONNECTION_ERRORS as error:
            return Answer.of_failure(error, timeout)

    def request(
        self,
        connection: http.client.HTTPConnection,
        method: str,
        path: str,
        body: object = None,
        headers: Mapping[str, str] | None = None,
    ) -> http.client.HTTPResponse:
        headers = {**self._headers, **(headers or {})}
        if body is not None:
            headers["Content-Type"] = "application/merge-patch+json" if method == "PATCH" else "application/json"
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        return connection.getresponse()

    def connect(self, address: str, port: int, timeout: float) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(address, port)
        # Once closed, it would open again without TLS.
        connection.auto_open = 0
        try:
            connection.sock = self._shake_hands(address, port, timeout, address)
        except ssl.SSLCertVerificationError as error:
            if error.verify_code not in _WRONG_NAME:
                raise
            # An apiserver's certificate may lack this address, but it has the name that pods use.
            connection.sock = self._shake_hands(address, port, timeout, "kubernetes.default.svc")
        return connection

    def _shake_hands(self, address: str, port: int, timeout: float, name: str) -> ssl.SSLSocket:
        plain = socket.create_connection((self._resolve(address), port), timeout)
        return self._context.wrap_socket(plain, server_hostname=name)


class Api(NamedTuple):
    """One apiserver, and credentials for it."""

    client: Client
    address: str
    port: int

    def get(self, path: str, timeout: float = REQUEST_TIMEOUT) -> Answer:
        return self.send("GET", path, timeout=timeout)

    def send(self, method: str, path: str, body: object = None, timeout: float = REQUEST_TIMEOUT) -> Answer:
        return self.client.send(method, self.address, self.port, path, timeout, body)

    def readiness(self, timeout: float = REQUEST_TIMEOUT) -> str:
        """Return why it is not ready, or nothing."""
        answer = self.get("/readyz", timeout)
        return "" if answer.status == 200 else answer.message()


def _as_file(content: bytes, cleanup: contextlib.ExitStack) -> str:
    """Return a path from which the content can be read once.

    ssl loads keys only from a path. A pipe has one, and never touches a disk.
    """
    reader, writer = os.pipe()
    cleanup.callback(os.close, reader)
    try:
        os.set_blocking(writer, False)
        os.write(writer, content)
    finally:
        os.close(writer)
    return f"/proc/self/fd/{reader}"


def is_local(address: str) -> bool:
    """Whether the address is this node's. Binding to it would prove nothing: keepalived's nodes can bind to any."""
    try:
        family, kind, _protocol, _name, target = socket.getaddrinfo(address, 9, type=socket.SOCK_DGRAM)[0]
        with socket.socket(family, kind) as probe:
            probe.connect(target)  # picks a route, and sends nothing
            return bool(probe.getsockname()[0] == target[0]) or ipaddress.ip_address(target[0]).is_loopback
    except (OSError, ValueError):
        return False


def is_listening(address: str, port: int) -> bool:
    try:
        socket.create_connection((address, port), timeout=1).close()
    except OSError as error:
        return not isinstance(error, ConnectionRefusedError)
    return True
