# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The stages of a run on one node, in order. `main` is the entry point of the module etchosts_node."""

from __future__ import annotations

import binascii
import os
import zlib
from typing import Any, Collection, Mapping, NamedTuple

from .._base.errors import Error
from .._base.records import to_wire, unpacked
from .._distros.detect import detect
from .._guard.install import GuardVisit
from .._nodefile.hosts_file import HostsFile
from .._nodefile.records import Desired
from .._pods.node_file import NodeFile
from .._pods.refresh import refresh
from .records import NodeResult


class Visited(NamedTuple):
    result: NodeResult
    changed: bool
    diffs: list[dict[str, str]]
    # Whether the hosts file is new, and so has no SELinux label of its own yet.
    created: bool


def main(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the module's result. The controller has checked the arguments."""
    desired = Desired.from_wire({**unpacked(arguments["desired"]), **unpacked(arguments["table"])})
    desired = desired._replace(path=os.path.expanduser(os.path.expandvars(desired.path)))
    program = zlib.decompress(binascii.a2b_base64(arguments["program"])) if arguments.get("program") else b""
    try:
        visited = visit(
            desired, arguments["stages"], arguments["_ansible_check_mode"], arguments["_ansible_diff"], program
        )
    except Error as error:
        return {"failed": True, "msg": str(error), "kind": error.kind}
    return {
        "changed": visited.changed,
        "diff": visited.diffs,
        "node": to_wire(visited.result),
        "needs_label": visited.created and os.path.exists("/sys/fs/selinux/enforce"),
    }


def visit(
    desired: Desired, stages: Collection[str], check_mode: bool = False, with_diff: bool = False, program: bytes = b""
) -> Visited:
    """Raise Error if the write is refused or fails. No pod is touched then. `program` is the guard's.

    The stages are write, refresh, restart, refresh_apiserver and verify. `verify` looks at whatever the first two do
    not. With `restart`, the apiserver's copy is left stale, since that is how a restart is known to be due.
    `refresh_apiserver` is for when none came.
    """
    writes = "write" in stages
    hosts = HostsFile(desired, check_mode, audit=not writes)
    guard = GuardVisit(hosts, program) if desired.system else None
    if guard and writes:
        guard.write()  # This calls hosts.update(), whether or not the node has a guard.
    else:
        hosts.update()
    file = hosts.result() if writes or "verify" in stages else None
    changed = writes and hosts.changed
    visited = Visited(NodeResult(file=file), changed, hosts.diffs() if changed and with_diff else [], hosts.created)
    if not guard:
        return visited
    visited = _with_guard(visited, guard, writes)
    try:
        visited = visited._replace(result=visited.result._replace(kind=detect()))
        visited = _with_pods(visited, hosts, stages, with_diff) if set(stages) != {"write"} else visited
    except OSError as error:
        raise Error(f"Could not look at the node's processes. {error}") from error
    # These come last: they count as told, and a later failure would drop them.
    findings = [*(guard.findings(writes) if file else ()), *visited.result.findings]
    return visited._replace(result=visited.result._replace(findings=findings))


def _with_guard(visited: Visited, guard: GuardVisit, writes: bool) -> Visited:
    found, file = guard.result(writes), visited.result.file
    changed = bool(found and found.changed)
    result = visited.result._replace(
        guard=found,
        file=file and file._replace(changed=file.changed or changed),
    )
    return visited._replace(result=result, changed=visited.changed or changed)


def _with_pods(visited: Visited, hosts: HostsFile, stages: Collection[str], with_diff: bool) -> Visited:
    result, dry = visited.result, hosts.check_mode
    node = NodeFile(hosts.splice.data if dry and "write" in stages else None, hosts.block, hosts.markers)
    repairs = "refresh" in stages or "refresh_apiserver" in stages
    # A guard refreshes the apiserver's copy anyway, so only one that can't be refreshed needs a restart.
    guarded = result.guard is not None and result.guard.active
    awaits_restart = "restart" in stages and "refresh" in stages and not guarded
    apiserver = "only" if "refresh_apiserver" in stages else "skip" if awaits_restart else "include"
    found = refresh(node, apiserver, dry or not repairs, with_diff and repairs)
    pods, findings = [pod for pod in found.pods if pod.state != "current"], found.findings
    if awaits_restart and result.kind and result.kind.apiserver == "running":
        unrefreshed = refresh(node, "only", check_mode=True)
        stale = any(pod.state != "current" for pod in unrefreshed.pods)
        findings = list(dict.fromkeys(findings + unrefreshed.findings))
    else:
        stale = any(pod.apiserver and (not repairs or (guarded and not pod.in_sync)) for pod in pods)
    return visited._replace(
        result=result._replace(pods=pods, findings=[*result.findings, *findings], apiserver_stale=stale),
        changed=visited.changed or (repairs and any(pod.repaired for pod in pods)),
        diffs=visited.diffs + found.diffs,
    )
