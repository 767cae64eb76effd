# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""List and watch the API's Nodes. Of each, only its Claim is kept."""

from __future__ import annotations

import contextlib
import http.client
import json
import socket
from typing import Any, Iterator
from urllib.parse import urlencode

from ..._base.errors import Error
from ..._hosts.claims import Claim, claim_of
from ..._kubeapi.client import Answer, Client
from ..._kubeapi.kubeconfig import Credentials
from ..state import Access

# A Node is 5 to 20 KB of JSON, and ten times that once parsed.
_PAGE = 100
_TIMEOUT = 30
_WATCH_SECONDS = 300
_LONGEST_EVENT = 8 << 20


class ExpiredError(Error):
    """The API no longer has the history from which to go on, so the Nodes must be listed again."""


class NodeApi(Client):
    """Every failure is an Error."""

    def __init__(self, access: Access) -> None:
        super().__init__(Credentials("", access.ca.encode(), token=access.token))
        self._access = access
        self._socket: socket.socket | None = None

    def list_nodes(self) -> tuple[list[Claim], str]:
        """Return all of them, and the version to watch from."""
        claims: list[Claim] = []
        query: dict[str, object] = {"limit": _PAGE}
        while True:
            with self._response(query, _TIMEOUT) as response:
                page = json.load(response)
                claims += map(claim_of, page["items"] or ())
                query["continue"] = page["metadata"].get("continue")
                if not query["continue"]:
                    return claims, str(page["metadata"]["resourceVersion"])

    def watch(self, version: str) -> Iterator[tuple[str, Claim | None, str]]:
        """Yield each event's type, its Node unless it is a bookmark, and its version, until the API ends the watch."""
        query = {"watch": 1, "resourceVersion": version, "allowWatchBookmarks": 1, "timeoutSeconds": _WATCH_SECONDS}
        with self._response(query, _WATCH_SECONDS + _TIMEOUT) as response:
            for line in iter(lambda: response.readline(_LONGEST_EVENT), b""):
                event = json.loads(line)
                kind, item = event["type"], event["object"]
                if kind == "ERROR":
                    raise ExpiredError(str(item.get("message")))
                yield kind, None if kind == "BOOKMARK" else claim_of(item), str(item["metadata"]["resourceVersion"])

    def hang_up(self) -> None:
        """From another thread, end the request that is under way."""
        with contextlib.suppress(OSError):
            if self._socket:
                # SSLSocket's own method would pull the TLS state from under the reader.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    @contextlib.contextmanager
    def _response(self, query: Any, timeout: float) -> Iterator[http.client.HTTPResponse]:
        address, port = self._access.address, self._access.port
        connection = http.client.HTTPConnection(address, port)
        try:
            self._socket = connection.sock = self._connect(address, port, _TIMEOUT)
            connection.sock.settimeout(timeout)
            connection.request("GET", f"/api/v1/nodes?{urlencode(query)}", None, self._headers)
            with connection.getresponse() as response:
                if response.status != 200:
                    message = Answer(response.status, response.read(4096)).message()
                    raise (ExpiredError if response.status == 410 else Error)(message)
                yield response
        except (OSError, http.client.HTTPException) as error:
            raise Error(getattr(error, "strerror", None) or "the connection broke") from None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise Error("its answer is cut short, or is not about Nodes") from None
        finally:
            connection.close()
