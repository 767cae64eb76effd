# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judge what host-network pods see, and bring it up to date in place."""

from __future__ import annotations

import contextlib
import time
from typing import Iterator, NamedTuple, Sequence

from .._base.errors import Error, listing
from .._base.finding import Finding
from .._hosts import pod_copy
from .._hosts.pod_copy_merge import Merged
from .._safefile.rewrite import Rewritten, diff
from .._system.processes import find, restart_command
from . import pod_file
from .node_file import NodeFile, faults
from .views import Pod, View, Views, host_network_pods

_STATES = ("current", "stale", "orphaned")
# A writer that read the file before our write can put its stale buffer back. etcd-manager does, for up to 200 ms.
_SETTLE_SECONDS = 0.25
_ROUNDS = 20
_UID_LABEL = "io.kubernetes.pod.uid"


class PodState(NamedTuple):
    """The module pod_hosts documents the fields."""

    namespace: str
    name: str
    state: str
    apiserver: bool
    repaired: bool
    in_sync: bool
    action: str


class Refreshed(NamedTuple):
    pods: list[PodState]
    findings: list[Finding]
    diffs: list[dict[str, str]]


class _FileState(NamedTuple):
    state: str
    before: bytes = b""
    merged: Merged = Merged(b"", stale=False)
    repaired: bool = False
    # Why its names still differ.
    problem: str = ""


def refresh(node: NodeFile, apiserver: str, check_mode: bool, with_diff: bool = False) -> Refreshed:
    """`apiserver` says whether to include the apiserver, to skip it, or to handle only it."""
    pods = [pod for pod in host_network_pods() if apiserver == "include" or pod.apiserver == (apiserver == "only")]
    found = _refresh_pods(pods, node, check_mode) if pods else []
    states = [_pod_state(pod, files) for pod, files in found]
    merged = [(_title(pod), file.merged) for pod, files in found for file in files]
    for process in find("kube-apiserver", need_root=False) if apiserver != "skip" else ():
        copy = None if process.in_pod() else pod_file.private_copy(process, node)
        if copy and node.merge(copy.content).stale:
            merged.append((process.name, node.merge(copy.content)))
            command = restart_command(process.cgroup(), process.name)
            action = f"It runs in a container that is no pod. On one control plane at a time, run: {command}"
            states.append(PodState("", process.name, "stale", True, repaired=False, in_sync=False, action=action))
    changes = [(pod, file) for pod, files in found for file in files if file.repaired and with_diff]
    diffs = [
        diff(f"hosts file of pod {_title(pod)}", Rewritten(one.before, one.merged.content)) for pod, one in changes
    ]
    return Refreshed(states, list(dict.fromkeys(_findings(merged))), diffs)


def _refresh_pods(pods: Sequence[Pod], node: NodeFile, check_mode: bool) -> list[tuple[Pod, list[_FileState]]]:
    with contextlib.ExitStack() as descriptors:
        finder = Views(descriptors)
        views = [(pod, finder.of(pod)) for pod in pods]
        # Containers and pods may share one file, and then one writable mount repairs it for all.
        files = {view.inode: view for view in sorted((v for _, own in views for v in own), key=lambda v: v.writable)}
        apiservers = {view.inode for pod, own in views if pod.apiserver for view in own}

        def update(inode: tuple[int, int], dry: bool) -> _FileState | None:
            return _update(files[inode], node, dry, of_apiserver=inode in apiservers)

        states = {inode: state for inode in files if (state := update(inode, check_mode))}
        unsettled = [] if check_mode else [inode for inode, state in states.items() if state.repaired]
        for round_number in range(1, _ROUNDS + 1):
            if not unsettled:
                break
            time.sleep(_SETTLE_SECONDS)
            again = {inode: update(inode, round_number == _ROUNDS) for inode in unsettled}
            states.update({inode: state for inode, state in again.items() if state and state.problem})
            unsettled = [inode for inode, state in again.items() if state and state.repaired]
        for inode in unsettled:
            states[inode] = states[inode]._replace(problem="A program in the pod keeps undoing the change")
    found = [(pod, [states[one] for one in dict.fromkeys(v.inode for v in own) if one in states]) for pod, own in views]
    return [(pod, own) for pod, own in found if own]


def _update(view: View, node: NodeFile, check_mode: bool, of_apiserver: bool) -> _FileState | None:
    """Return None for a file that is none of our business."""
    if not view.is_copy and not view.orphaned:
        return _FileState("current")
    found = _FileState("orphaned" if view.orphaned else "stale")
    try:
        content = pod_file.read(view.fd, node)
        if view.is_copy and content.startswith(pod_copy.ORDINARY_HEADER):
            return None
        found = found._replace(before=content, merged=node.merge(content))
        if not found.merged.stale:
            return found._replace(state="orphaned" if view.orphaned else "current")
        # An apiserver writes no hosts file, so there it was a person who copied the node's file over it.
        if view.is_copy and not content.startswith(pod_copy.HEADER) and not of_apiserver:
            return found._replace(problem="Something has overwritten the pod's whole hosts file, so it is left alone")
        if not view.writable:
            return found._replace(problem="The pod has a read-only mount of a hosts file that was since replaced")
        if not node.content.strip():
            raise Error("the node's own is empty")
        if not check_mode:
            pod_file.update(view.fd, content, node)
    except (OSError, Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        return found._replace(problem=f"The pod's hosts file could not be updated: {cause}")
    return found._replace(repaired=True)


def _title(pod: Pod) -> str:
    return f"{pod.namespace}/{pod.name}" if pod.namespace else pod.name


def _pod_state(pod: Pod, files: Sequence[_FileState]) -> PodState:
    problem = next((file.problem for file in files if file.problem), "")
    if len(pod.uid) == 32:  # a hash: deleting a static pod's mirror in the API restarts nothing
        remedy = f"Restart this static pod on its node: crictl stop $(crictl ps -q --label {_UID_LABEL}={pod.uid})"
    elif pod.namespace:
        remedy = f"Restart the pod: kubectl -n {pod.namespace} delete pod {pod.name}"
    else:
        remedy = "Restart the pod with this UID."
    return PodState(
        pod.namespace,
        pod.name,
        state=max((file.state for file in files), key=_STATES.index),
        apiserver=pod.apiserver,
        repaired=any(file.repaired for file in files),
        in_sync=not problem,
        action=problem and f"{problem}. {remedy}",
    )


def _findings(merged: Sequence[tuple[str, Merged]]) -> Iterator[Finding]:
    fault = faults([one for _title, one in merged])
    if fault:
        yield Finding("node_file_disputed", f"{fault}. Running pods keep the answers that they had")
    for title, one in merged:
        if one.disagreements:
            names = listing([f"{name} to {address}, not {wanted}" for name, address, wanted in one.disagreements], "; ")
            yield Finding("pod_conflict", f"{title} has a block of its own, or HostAliases, that map {names}")
