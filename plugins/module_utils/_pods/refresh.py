# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judge what host-network pods see, and bring it up to date in place."""

from __future__ import annotations

import contextlib
import time
from enum import Enum
from typing import Callable, Iterator, Mapping, NamedTuple, Sequence

from .._base.errors import Error, listing
from .._base.finding import Finding
from .._hosts import pod_copy
from .._hosts.pod_copy_merge import Merged
from .._safefile.rewrite import Rewritten, diff
from .._system.processes import find, restart_command
from . import pod_file
from .node_file import NodeFile, faults
from .views import Inode, Pod, View, Views, host_network_pods

# A writer that read the file before our write can put its stale buffer back. etcd-manager does, for up to 200 ms.
_SETTLE_SECONDS = 0.25
_ROUNDS = 20
_UID_LABEL = "io.kubernetes.pod.uid"
# kubelet gives a static pod a hash for its UID, which has no dashes.
_STATIC_UID_LENGTH = 32


class State(str, Enum):
    """What a pod's hosts file was found to be, from best to worst. The module pod_hosts documents the values."""

    CURRENT = "current"
    STALE = "stale"
    ORPHANED = "orphaned"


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
    apiserver_lacked_names: bool = False


class _FileState(NamedTuple):
    state: State
    before: bytes = b""
    merged: Merged = Merged(b"", stale=False)
    repaired: bool = False
    # Why its names still differ.
    problem: str = ""


def refresh(node: NodeFile, apiserver: str, check_mode: bool, with_diff: bool = False) -> Refreshed:
    """Bring the pods' files to the node's. `apiserver` is include, skip or only, for the apiserver's pod."""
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
    lacked_names = any(file.merged.lacked_names for pod, files in found if pod.apiserver for file in files)
    return Refreshed(states, list(dict.fromkeys(_findings(merged))), diffs, lacked_names)


def _refresh_pods(pods: Sequence[Pod], node: NodeFile, check_mode: bool) -> list[tuple[Pod, list[_FileState]]]:
    """Update each file once, and return the pods that have any, each with the states of its files."""
    with contextlib.ExitStack() as descriptors:
        finder = Views(descriptors)
        views_by_pod = [(pod, finder.of(pod)) for pod in pods]
        files: dict[Inode, View] = {}
        of_apiserver = set()
        for pod, views in views_by_pod:
            for view in views:
                # Containers and pods may share one file, and then one writable mount repairs it for all.
                if view.writable or view.inode not in files:
                    files[view.inode] = view
                if pod.apiserver:
                    of_apiserver.add(view.inode)

        def update(inode: Inode, dry: bool) -> _FileState | None:
            return _update(files[inode], node, dry, of_apiserver=inode in of_apiserver)

        first_results = {inode: update(inode, check_mode) for inode in files}
        states = {inode: state for inode, state in first_results.items() if state}
        if not check_mode:
            states.update(_settle(states, update))
    states_by_pod = []
    for pod, views in views_by_pod:
        inodes = dict.fromkeys(view.inode for view in views if view.inode in states)
        if inodes:
            states_by_pod.append((pod, [states[inode] for inode in inodes]))
    return states_by_pod


def _settle(
    states: Mapping[Inode, _FileState], update: Callable[[Inode, bool], _FileState | None]
) -> dict[Inode, _FileState]:
    """Repeat each repair until it has lasted. Return the new state of each file where it does not."""
    failures = {}
    unsettled = [inode for inode, state in states.items() if state.repaired]
    for round_number in range(1, _ROUNDS + 1):
        if not unsettled:
            break
        time.sleep(_SETTLE_SECONDS)
        only_looks = round_number == _ROUNDS
        results = {inode: update(inode, only_looks) for inode in unsettled}
        failures.update({inode: state for inode, state in results.items() if state and state.problem})
        unsettled = [inode for inode, state in results.items() if state and state.repaired]
    for inode in unsettled:
        failures[inode] = states[inode]._replace(problem="A program in the pod keeps undoing the change")
    return failures


def _update(view: View, node: NodeFile, check_mode: bool, of_apiserver: bool) -> _FileState | None:
    """Bring one file to the node's, and return its state. Return None for a file that is none of our business."""
    if not view.is_copy and not view.orphaned:
        return _FileState(State.CURRENT)
    file = _FileState(State.ORPHANED if view.orphaned else State.STALE)
    try:
        content = pod_file.read(view.fd, node)
        if view.is_copy and content.startswith(pod_copy.ORDINARY_HEADER):
            return None
        file = file._replace(before=content, merged=node.merge(content))
        if not file.merged.stale:
            return file._replace(state=State.ORPHANED if view.orphaned else State.CURRENT)
        # An apiserver writes no hosts file, so there it was a person who copied the node's file over it.
        if view.is_copy and not content.startswith(pod_copy.HEADER) and not of_apiserver:
            return file._replace(problem="Something has overwritten the pod's whole hosts file, so it is left alone")
        if not view.writable:
            return file._replace(problem="The pod has a read-only mount of a hosts file that was since replaced")
        if not node.content.strip():
            raise Error("the node's own is empty")
        if not check_mode:
            pod_file.update(view.fd, content, node)
    except (OSError, Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        return file._replace(problem=f"The pod's hosts file could not be updated: {cause}")
    return file._replace(repaired=True)


def _title(pod: Pod) -> str:
    return f"{pod.namespace}/{pod.name}" if pod.namespace else pod.name


def _pod_state(pod: Pod, files: Sequence[_FileState]) -> PodState:
    problem = next((file.problem for file in files if file.problem), "")
    if len(pod.uid) == _STATIC_UID_LENGTH:
        # Deleting its mirror in the API restarts nothing.
        remedy = f"Restart this static pod on its node: crictl stop $(crictl ps -q --label {_UID_LABEL}={pod.uid})"
    elif pod.namespace:
        remedy = f"Restart the pod: kubectl -n {pod.namespace} delete pod {pod.name}"
    else:
        remedy = "Restart the pod with this UID."
    return PodState(
        pod.namespace,
        pod.name,
        state=max((file.state for file in files), key=list(State).index).value,
        apiserver=pod.apiserver,
        repaired=any(file.repaired for file in files),
        in_sync=not problem,
        action=f"{problem}. {remedy}" if problem else "",
    )


def _findings(merged: Sequence[tuple[str, Merged]]) -> Iterator[Finding]:
    fault = faults([copy for _title, copy in merged])
    if fault:
        yield Finding("node_file_disputed", f"{fault}. Running pods keep the answers that they had")
    for title, copy in merged:
        if copy.disagreements:
            mappings = [f"{name} to {address}, not {wanted}" for name, address, wanted in copy.disagreements]
            names = listing(mappings, "; ")
            yield Finding("pod_conflict", f"{title} has a block of its own, or HostAliases, that map {names}")
