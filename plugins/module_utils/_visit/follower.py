# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""On a node outside the limit: wait for its guard to have a revision, and check the node as an audit does."""

from __future__ import annotations

from typing import Any

from .._base.errors import Error
from .._base.records import from_wire
from .._guard import health, unit
from .._guard.state import Store
from .._hosts.table import Revision
from .._system.processes import wait_until_clear
from .entry import Call
from .records import Stage
from .visit import visit

# The guard refreshes the pods a moment after it has written the file.
_PODS_SECONDS = 10


def main(call: Call) -> dict[str, Any]:
    store = Store()
    if not store.states().follower():
        raise Error("no guard there follows the cluster's table.")
    if not unit.running(store):
        raise Error("its guard is not running.")
    if cause := health.wait_for_table(store, from_wire(Revision, call.request["revision"])):
        raise Error(cause)
    results = []

    def stale_pods() -> str:
        block = store.states().follower()
        if block is None:
            raise Error("its guard has just stopped following the cluster's table.")
        results.append(visit(block.desired(), [Stage.VERIFY], with_guard=False).result)
        return ", ".join(pod.name for pod in results[-1].pods if pod.repaired)

    wait_until_clear(stale_pods, _PODS_SECONDS, interval=0.5)
    return {"answer": results[-1]}
