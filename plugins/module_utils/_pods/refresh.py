# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judge what host-network pods see, and bring it up to date in place."""

from __future__ import annotations

import contextlib
import os
import time
from typing import NamedTuple, Sequence

from .._base.errors import Error
from .._hosts import pod_copy
from .._system import mounts
from .discovery import Pod
from .node_file import NodeFile
from .views import View, Views

# A pod can write to its own copy, and must not be able to make us read without end.
_SLACK = 16 << 20
_STATES = ("current", "stale", "orphaned")


class _Verdict(NamedTuple):
    state: str
    repaired: bool = False
    # Why its names still differ.
    problem: str = ""


def refresh(pods: Sequence[Pod], expect: str | None, check_mode: bool) -> list[dict[str, object]]:
    node = NodeFile(expect)
    with contextlib.ExitStack() as descriptors:
        finder = Views(descriptors)
        views = [(pod, finder.of(pod)) for pod in pods]
        # Containers and pods may share one file, and then one writable mount repairs it for all.
        files = {view.inode: view for view in sorted((v for _, own in views for v in own), key=lambda v: v.writable)}
        verdicts = {inode: _settle(view, node, check_mode) for inode, view in files.items()}
    found = [(pod, [verdict for view in own if (verdict := verdicts[view.inode])]) for pod, own in views]
    return [_result(pod, own) for pod, own in found if own]


def _result(pod: Pod, verdicts: Sequence[_Verdict]) -> dict[str, object]:
    problem = next((verdict.problem for verdict in verdicts if verdict.problem), "")
    if len(pod.uid) == 32:  # a hash: deleting a static pod's mirror in the API restarts nothing
        remedy = "Restart the containers of this static pod on its node."
    elif pod.namespace:
        remedy = f"Restart the pod: kubectl -n {pod.namespace} delete pod {pod.name}"
    else:
        remedy = "Restart the pod with this UID."
    return {
        "namespace": pod.namespace,
        "name": pod.name,
        "state": max((verdict.state for verdict in verdicts), key=_STATES.index),
        "apiserver": pod.apiserver,
        "repaired": any(verdict.repaired for verdict in verdicts),
        "in_sync": not problem,
        "action": problem and f"{problem}. {remedy}",
    }


def _settle(view: View, node: NodeFile, check_mode: bool) -> _Verdict | None:
    """Return None for a file that is none of our business."""
    if not view.is_copy and not view.orphaned:
        return _Verdict("current")
    state = "orphaned" if view.orphaned else "stale"
    try:
        content = read(view.fd, node)
        if view.is_copy and content.startswith(pod_copy.ORDINARY_HEADER):
            return None
        copy = pod_copy.split(content, node.content) if view.is_copy else None
        if node.matches(copy.body if copy else content):
            return _Verdict("orphaned" if view.orphaned else "current")
        if view.is_copy and not copy:
            return _Verdict(state, problem="The pod has replaced its hosts file with one of its own")
        if not view.writable:
            return _Verdict(state, problem="The pod has a read-only mount of a hosts file that was since replaced")
        if not check_mode:
            _rewrite(view, node)
    except (OSError, Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        return _Verdict(state, problem=f"The pod's hosts file could not be updated: {cause}")
    return _Verdict(state, repaired=True)


def read(fd: int, node: NodeFile) -> bytes:
    """Return the content behind an O_PATH descriptor."""
    limit = 2 * len(node.content) + _SLACK
    with open(mounts.reopen(fd, os.O_RDONLY), "rb") as stream:
        # kubelet empties the copy before it writes it, whenever a container starts.
        for _ in range(20):
            if os.fstat(fd).st_size:
                break
            time.sleep(0.025)
        if os.fstat(fd).st_size > limit:
            raise Error(f"it is larger than {limit >> 20} MiB")
        return stream.read(os.fstat(fd).st_size)


def _rewrite(view: View, node: NodeFile) -> None:
    from .._safefile.inplace import rewrite_in_place

    def edit(old: bytes) -> bytes:
        if not view.is_copy:
            return node.content
        copy = pod_copy.split(old, node.content)
        if copy is None:
            raise Error("something else was writing it")
        return copy.with_body(node.content)

    if not node.content.strip():
        raise Error("the node's own is empty")
    fd = mounts.reopen(view.fd, os.O_RDWR)
    try:
        rewrite_in_place(fd, edit)
    finally:
        os.close(fd)
