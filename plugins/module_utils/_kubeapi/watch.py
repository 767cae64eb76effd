# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""List a collection of the API, and keep up with its changes."""

from __future__ import annotations

import contextlib
import http.client
import json
import math
import random
import socket
import threading
import time
from typing import Any, Callable, Iterator, Mapping, NamedTuple, Protocol, Sequence
from urllib.parse import urlencode

from .._base.errors import Error
from .client import CONNECTION_ERRORS, REQUEST_TIMEOUT, Answer, Api, ApiError

# A Node is 5 to 20 KB of JSON, and ten times that once parsed.
_PAGE = 100
_GONE = 410
_MALFORMED = (KeyError, TypeError, AttributeError, RecursionError)
_LONGEST_EVENT = 8 << 20
_LIST_SECONDS = 300
# The API is asked to end each watch within this range.
WATCH_SECONDS = (18, 24)
# One that it has not ended this much later has gone silent.
LATE_SECONDS = 5.0
_LONGEST_RETRY_AFTER = 600
# Refusals come 1, 2, 4 s apart and so on up to the first of these, then a tenth further each time up to the second.
_SOON_AFTER_REFUSAL = 30
_LONGEST_AFTER_REFUSAL = 3600
# How often to ask for an API while there is none.
_WAITING_SECONDS = 1.0


class Collection(NamedTuple):
    path: str
    # For messages, as in "list the Nodes".
    title: str
    # Reduces an object to what is kept of it.
    read: Callable[[Mapping[str, Any]], Any]
    selectors: Mapping[str, str] = {}


def list_objects(
    api: Api, collection: Collection, timeout: float, page_timeout: float = math.inf
) -> tuple[list[Any], str]:
    """Return every object and the version to watch from, or raise Error. A part of the list is never returned."""
    deadline = time.monotonic() + timeout
    purpose = f"list {collection.title}"

    def reduced(item: dict[str, Any]) -> Any:
        return collection.read(item) if isinstance(item.get("metadata"), dict) and "name" in item["metadata"] else item

    items: list[Any] = []
    tokens: set[str] = set()
    query: dict[str, object] = {**collection.selectors, "limit": _PAGE}
    while True:
        answer = api.get(f"{collection.path}?{urlencode(query)}", min(deadline - time.monotonic(), page_timeout))
        if answer.status == _GONE and "continue" in query:
            # Paging takes longer than etcd keeps its history, and so may fail again. One request can't expire.
            items = []
            query = dict(collection.selectors)
            continue
        try:
            page = answer.document(purpose, reduced)
            items += page["items"] or ()
            metadata = page.get("metadata", {})
            token = metadata.get("continue")
            version = metadata.get("resourceVersion")
        except _MALFORMED:
            raise Error(f"Could not {purpose}: the answer is not such a list") from None
        if not token:
            return items, str(version)
        if token in tokens or "limit" not in query:
            raise Error(f"Could not {purpose}: the pages repeat, as they do behind a proxy that drops `continue`")
        tokens.add(token)
        query["continue"] = token


def number_of(resource_version: str) -> int:
    """Return a resourceVersion as a number, or 0. The API's versions of one kind of object are numbers that rise."""
    return int(resource_version) if resource_version.isdecimal() else 0


class Listener(Protocol):
    def listed(self, items: Sequence[Any], version: str) -> None: ...

    def changed(self, kind: str, item: Any, version: str) -> None:
        """Take in one event. `kind` is the event's type. A bookmark has no item."""

    def report(self, problem: str) -> None:
        """Take in why the watch fails. An empty problem says that the watch works."""

    def wants_list(self) -> bool: ...

    def wants_connection(self) -> bool:
        """Whether to connect anew before the next watch, as with new credentials."""

    def longest_pause(self) -> float:
        """Return the seconds over which to spread the attempts to connect again."""


class Watcher:
    """Tells a listener of a collection, on a thread of its own. After a failure it turns to the next of `apis`.

    `apis` is asked before each connection. While it gives none, the watcher waits quietly.
    """

    def __init__(self, apis: Callable[[], Sequence[Api]], collection: Collection, listener: Listener) -> None:
        self._apis = apis
        self._collection = collection
        self._listener = listener
        self._stopped = threading.Event()
        self._pause_ended = threading.Event()
        self._connection: http.client.HTTPConnection | None = None
        self._version = ""
        self._was_silent = False
        # Since a watch last worked.
        self._failures = 0
        self._refusals = 0
        threading.Thread(target=self._run, daemon=True).start()

    def try_again_now(self) -> None:
        self._refusals = 0
        self._pause_ended.set()

    def stop(self) -> None:
        self._stopped.set()
        self._pause_ended.set()
        with contextlib.suppress(OSError, AttributeError, TypeError):
            # SSLSocket's own method would pull the TLS state from under the reader.
            socket.socket.shutdown(self._connection.sock, socket.SHUT_RDWR)  # type: ignore[union-attr]

    def _run(self) -> None:
        turn = 0
        while not self._stopped.is_set():
            least = 0.0
            apis: Sequence[Api] = ()
            try:
                apis = self._apis()
                if not apis:
                    self._stopped.wait(_WAITING_SECONDS)
                    continue
                self._follow(apis[turn % len(apis)])
            except Error as error:
                # After an outage, etcd's history may be another one.
                self._version = ""
                turn += 1
                least = least_pause(error, self._refusals)
                self._failures += 1
                if _is_refusal(error):
                    self._refusals += 1
                if not self._stopped.is_set():
                    self._listener.report(str(error))
            # Many nodes lose their watch at the same moment, and they must not all come back at once.
            tries_next_server = len(apis) > 1 and self._failures > 1 and self._failures % len(apis) != 1
            spread = 0.25 if tries_next_server else self._listener.longest_pause()
            self._pause_ended.wait(least + random.uniform(0.05, spread))
            self._pause_ended.clear()

    def _follow(self, api: Api) -> None:
        """Return when the API ends a watch early, as it does when it shuts down."""
        try:
            while not self._stopped.is_set():
                if not self._version or self._listener.wants_list():
                    items, self._version = list_objects(api, self._collection, _LIST_SECONDS, REQUEST_TIMEOUT)
                    self._listener.listed(items, self._version)
                    del items
                seconds = random.randint(*WATCH_SECONDS)
                started = time.monotonic()
                self._watch(api, seconds)
                if not self._version or time.monotonic() - started < seconds / 2 or self._listener.wants_connection():
                    return
        finally:
            if self._connection:
                self._connection.close()

    def _watch(self, api: Api, seconds: int) -> None:
        try:
            for line in self._lines(api, seconds):
                event = json.loads(line)
                kind = event["type"]
                item = event["object"]
                if kind == "ERROR":
                    raise self._error(Answer(int(item.get("code") or 500), json.dumps(item).encode()))
                self._version = str(item["metadata"]["resourceVersion"])
                kept = None if kind == "BOOKMARK" else self._collection.read(item)
                self._listener.changed(kind, kept, self._version)
                self._report_working()
            self._report_working()
        except ApiError as error:
            if error.answer.status != _GONE:
                raise
            self._version = ""
        except (json.JSONDecodeError, *_MALFORMED):
            raise self._error(Answer(0, b"an event is cut short or malformed")) from None
        except CONNECTION_ERRORS as error:
            self._was_silent |= isinstance(error, socket.timeout)
            raise self._error(Answer.of_failure(error, seconds + LATE_SECONDS)) from None

    def _lines(self, api: Api, seconds: int) -> Iterator[bytes]:
        deadline = time.monotonic() + seconds + LATE_SECONDS
        # One connection serves watch after watch, which spares the apiserver a handshake for each.
        if not self._connection or not self._connection.sock:
            self._connection = api.client.connect(api.address, api.port, REQUEST_TIMEOUT)
        channel = self._connection.sock
        channel.settimeout(REQUEST_TIMEOUT)
        query = {"watch": 1, "resourceVersion": self._version, "allowWatchBookmarks": 1, "timeoutSeconds": seconds}
        path = f"{self._collection.path}?{urlencode({**self._collection.selectors, **query})}"
        with api.client.request(self._connection, "GET", path) as response:
            if response.status != 200:
                raise self._error(Answer.of(response))
            # A watch that went silent had been accepted too, so the next must prove itself.
            if not self._was_silent:
                self._report_working()
            while not self._stopped.is_set():
                channel.settimeout(max(deadline - time.monotonic(), 0.001))
                line = response.readline(_LONGEST_EVENT)
                if not line:
                    return
                yield line

    def _report_working(self) -> None:
        self._was_silent = False
        self._failures = 0
        self._refusals = 0
        self._listener.report("")

    def _error(self, answer: Answer) -> ApiError:
        return ApiError(f"Could not watch {self._collection.title}: {answer.message()}", answer)


def _is_refusal(error: Error) -> bool:
    return isinstance(error, ApiError) and error.answer.refused


def least_pause(error: Error, earlier_refusals: int) -> float:
    """Return the seconds to wait after a failure.

    An apiserver that is starting refuses good credentials until it has read the roles, so the first pauses are short.
    Refusals that last mean that the table was removed.
    """
    after_refusal = 0.0
    if _is_refusal(error):
        refusals = min(earlier_refusals, 100)
        after_refusal = min(2**refusals, _SOON_AFTER_REFUSAL * 1.1 ** max(refusals - 5, 0), _LONGEST_AFTER_REFUSAL)
    asked = error.answer.retry_after if isinstance(error, ApiError) else 0
    return max(after_refusal, min(asked, _LONGEST_RETRY_AFTER))
