# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The cluster's one turn to restart an apiserver, as a Lease that exists while someone has it.

Asking the peers is not enough: two runs can each find the other's apiserver ready, and then both stop their own.
"""

from __future__ import annotations

import calendar
import contextlib
import json
import time
from typing import Any, Iterator, Sequence

from .._system.identity import host_name
from .client import Answer, Api, Client

NAME = "kubehosts-restart"
_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
_REFUSED = (400, 401, 403, 404, 422)


class LeaseUnavailableError(Exception):
    """Another run has the turn, or there is no telling."""


class RestartLease:
    """`addresses` are the apiservers', this node's first."""

    def __init__(self, client: Client, addresses: Sequence[str], port: int) -> None:
        self._client = client
        self._addresses = addresses
        self._port = port

    @contextlib.contextmanager
    def held(self, seconds: int) -> Iterator[bool]:
        """Yield False if our credentials may not create a Lease. If this process dies, it expires after `seconds`."""
        lease = self._take(seconds)
        try:
            yield bool(lease)
        finally:
            if lease:
                self._delete(lease)

    def may_be_created(self) -> bool:
        """Ask without creating it."""
        return self._ask("POST", f"{_LEASES}?dryRun=All", {"metadata": {"name": NAME}}).status not in _REFUSED

    def _take(self, seconds: int) -> Any:
        """Return the Lease, or None if our credentials may not create one."""
        wanted = {
            "metadata": {"name": NAME},
            "spec": {"holderIdentity": host_name(), "leaseDurationSeconds": seconds},
        }
        answer = self._ask("POST", _LEASES, wanted)
        if answer.status == 409:
            self._clear_if_expired()
            answer = self._ask("POST", _LEASES, wanted)
        if answer.status == 201:
            return json.loads(answer.body)
        if answer.status in _REFUSED:
            return None
        raise LeaseUnavailableError(f"Another run may be restarting a control plane (Lease {NAME}: {answer.message()})")

    def _clear_if_expired(self) -> None:
        answer = self._ask("GET", f"{_LEASES}/{NAME}")
        if answer.status != 200:
            return
        lease = json.loads(answer.body)
        spec = lease.get("spec", {})
        created = calendar.timegm(time.strptime(lease["metadata"]["creationTimestamp"], "%Y-%m-%dT%H:%M:%SZ"))
        left = created + spec.get("leaseDurationSeconds", 0) - time.time()
        if left > 0:
            raise LeaseUnavailableError(
                f"Another run is restarting {spec.get('holderIdentity')}. If that run has died, its Lease"
                f" kube-system/{NAME} can be deleted, and expires in {left:.0f} s"
            )
        self._delete(lease)

    def _delete(self, lease: Any) -> None:
        # The UID keeps us from deleting a later run's. The peers are for when our own apiserver has not come back.
        options = {"preconditions": {"uid": lease["metadata"]["uid"]}}
        for address in self._addresses:
            if self._ask("DELETE", f"{_LEASES}/{NAME}", options, address).status in (200, 404, 409):
                return

    def _ask(self, method: str, path: str, body: object = None, address: str = "") -> Answer:
        return Api(self._client, address or self._addresses[0], self._port).send(method, path, body)
