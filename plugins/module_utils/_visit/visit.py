# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The stages of a run on one node, in order.

A node compiles all that it imports, at each visit. So what only some nodes need is imported where it is used.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Collection, NamedTuple

from .._base.errors import Error
from .._guard import places
from .._nodefile.hosts_file import HostsFile
from .._nodefile.records import Desired
from .entry import Call
from .records import NodeResult, Stage

if TYPE_CHECKING:
    from .._guard.install import GuardVisit


class Visited(NamedTuple):
    result: NodeResult
    changed: bool
    diffs: list[dict[str, str]]
    # Whether the hosts file is new, and so has no SELinux label of its own yet.
    created: bool


def main(call: Call) -> dict[str, Any]:
    desired = Desired.from_wire(call.request)
    desired = desired._replace(path=os.path.expanduser(os.path.expandvars(desired.path)))
    stages = [Stage(stage) for stage in call.request["stages"]]
    visited = visit(desired, stages, call.check_mode, call.with_diff, call.request.get("guard_checksum", 0))
    return {
        "changed": visited.changed,
        "diff": visited.diffs,
        "node": visited.result,
        "needs_label": visited.created and os.path.exists("/sys/fs/selinux/enforce"),
    }


def visit(
    desired: Desired,
    stages: Collection[Stage],
    check_mode: bool = False,
    with_diff: bool = False,
    guard_checksum: int = 0,
    with_guard: bool = True,
) -> Visited:
    """Do these stages. `verify` looks at whatever the others do not.

    Raise Error if the write is refused or fails. No pod is touched then.
    """
    if not desired.system:
        return _visit_file(HostsFile(desired, check_mode, audit=Stage.WRITE not in stages), None, stages, with_diff)
    if os.geteuid() != 0:
        raise Error("root is needed to look at a node's pods and guard, and to write its hosts file.", "needs_root")
    from .._distros.detect import ApiserverState, detect

    try:
        kind = detect()
    except OSError as error:
        raise Error(f"Could not look at the node's processes. {error}") from error
    desired = desired.on_node(has_apiserver=kind.apiserver != ApiserverState.NONE, has_kubelet=kind.kubelet)
    hosts = HostsFile(desired, check_mode, audit=Stage.WRITE not in stages)
    guard = _guard_of(hosts, guard_checksum) if with_guard else None
    visited = _visit_file(hosts, guard, stages, with_diff)
    visited = visited._replace(result=visited.result._replace(kind=kind))
    if set(stages) != {Stage.WRITE}:
        try:
            visited = _with_pods(visited, hosts, stages, with_diff)
        except OSError as error:
            raise Error(f"Could not look at the node's processes. {error}") from error
    if not (guard and visited.result.file):
        return visited
    # These come last: they count as told, and a later failure would drop them.
    findings = [*guard.findings(Stage.WRITE in stages), *visited.result.findings]
    return visited._replace(result=visited.result._replace(findings=findings))


def _guard_of(hosts: HostsFile, guard_checksum: int) -> GuardVisit | None:
    """Return the guard's part in the visit, or None if the node has no guard and is to get none."""
    if not (hosts.desired.guard or places.is_present()):
        return None
    from .._guard.install import GuardVisit

    return GuardVisit(hosts, guard_checksum)


def _visit_file(hosts: HostsFile, guard: GuardVisit | None, stages: Collection[Stage], with_diff: bool) -> Visited:
    writes = Stage.WRITE in stages
    if guard and writes:
        guard.write()
    else:
        hosts.update()
    file = hosts.result() if writes or Stage.VERIFY in stages else None
    changed = writes and hosts.changed
    diffs = hosts.diffs() if changed and with_diff else []
    guard_result = guard.result(writes) if guard else None
    if guard and guard_result and file:
        file = file._replace(changed=file.changed or guard_result.changed, witness=guard.witness(file.witness))
        changed = changed or guard_result.changed
    return Visited(NodeResult(file=file, guard=guard_result), changed, diffs, hosts.created)


def _with_pods(visited: Visited, hosts: HostsFile, stages: Collection[Stage], with_diff: bool) -> Visited:
    """Refresh every pod's copy, the apiserver's too, or only look at them."""
    from .._pods.node_file import NodeFile
    from .._pods.refresh import State, refresh

    result = visited.result
    would_be = hosts.splice.data if hosts.check_mode and Stage.WRITE in stages else None
    node_file = NodeFile(would_be, hosts.block, hosts.markers)
    repairs = Stage.REFRESH in stages or Stage.REFRESH_APISERVER in stages
    which = "only" if Stage.REFRESH_APISERVER in stages else "include"
    refreshed = refresh(node_file, which, hosts.check_mode or not repairs, with_diff and repairs)
    pods = [pod for pod in refreshed.pods if pod.state != State.CURRENT]
    apiservers = [pod for pod in pods if pod.apiserver]
    result = result._replace(
        pods=pods,
        findings=[*result.findings, *refreshed.findings],
        apiserver_stale=any(not (repairs and pod.in_sync) for pod in apiservers),
        # A guard races the visit for the copy, so what the visit finds there is no reason for a restart.
        apiserver_lacked_names=refreshed.apiserver_lacked_names and not (result.guard and result.guard.active),
    )
    changed = visited.changed or (repairs and any(pod.repaired for pod in pods))
    return visited._replace(result=result, changed=changed, diffs=visited.diffs + refreshed.diffs)
