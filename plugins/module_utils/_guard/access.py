# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Give this node's guard its tokens, try them, or take them away. A control plane's own never leaves the node."""

from __future__ import annotations

import contextlib
import socket
from typing import Any, NamedTuple, Sequence
from urllib.parse import urlsplit

from .._base.errors import Error
from .._base.finding import Finding
from .._control import apiserver as _apiserver
from .._distros.detect import installation
from .._hosts.followed import followed_names
from .._kubeapi import kubeconfig as kubeconfigs
from .._kubeapi.client import Answer, Api
from .._kubeapi.nodes import NODES
from .._pods.node_file import NodeFile
from .._system.processes import wait_until_clear
from . import unit
from .account import CONTROL_PLANES, SELECTOR, WATCH_NODES, Account, Objects
from .state import ACCESS, TABLE_ACCESS, Access, Store, checksum, encoded
from .table_store import remove_table, try_token

STATES = ("present", "checked", "released", "absent")
_LIST_PATIENCE = 40
_BY_HAND = (
    f"kubectl delete -A secret,serviceaccount,role,rolebinding,clusterrole,clusterrolebinding,namespace -l {SELECTOR}"
)


class AccessResult(NamedTuple):
    changed: bool
    findings: Sequence[Finding]
    # The Nodes in the file, now that the guard has had its token.
    followed: Sequence[str]


def manage(state: str, kubeconfig: str | None, check_mode: bool) -> AccessResult:
    store = Store()
    if state in ("released", "absent"):
        changed, finding = _withdraw(store, state, kubeconfig, check_mode)
    elif state == "checked":
        changed, finding = False, _problem(store, patience=0)
    elif check_mode:
        finding = _problem(store, patience=0)
        changed = finding is not None and finding.kind == "guard_no_access"
        finding = None if changed else finding
    else:
        changed, finding = _grant(store, kubeconfig)
    return AccessResult(changed, [finding] if finding else [], followed_names(NodeFile().content))


def sign_in(kubeconfig: str | None) -> Api:
    apiserver = _apiserver.running()
    if apiserver is None:
        raise Error("its apiserver is not running")
    return apiserver.sign_in(kubeconfig).api


def _grant(store: Store, kubeconfig: str | None) -> tuple[bool, Finding | None]:
    try:
        objects = Objects(sign_in(kubeconfig))
        account, server = Account(objects, CONTROL_PLANES), (objects.api.address, objects.api.port)
        objects.grant(WATCH_NODES)
        ca, token = account.token(socket.gethostname(), lambda *found: _try(Access(*server, *found)).status == 401)
        access = Access(*server, ca, token)
        # An apiserver learns of a new token and role a moment later, and a guard that it refuses pauses.
        wait_until_clear(lambda: "refused" * _try(access).refused, _LIST_PATIENCE)
        changed = objects.changed or store.read(ACCESS) != encoded(access)
        store.write(ACCESS, encoded(access))
    except (Error, OSError) as error:
        # With the token that it has, the guard goes on by itself when the apiserver is back.
        problem = _problem(store, patience=0)
        kind = problem.kind if problem else "guard_not_following"
        return False, Finding(kind, f"the guard's token could not be fetched: {str(error).rstrip('.')}.")
    return changed, _problem(store, _LIST_PATIENCE)


def _withdraw(store: Store, state: str, kubeconfig: str | None, check_mode: bool) -> tuple[bool, Finding | None]:
    try:
        objects = Objects(sign_in(kubeconfig), check_mode)
        account = Account(objects, CONTROL_PLANES)
        if state == "absent" or account.release(socket.gethostname()):
            account.remove()
            objects.revoke(WATCH_NODES)
        if state == "absent":
            remove_table(objects)
        if not check_mode:
            store.write(ACCESS, None)
    except (Error, OSError) as error:
        detail = f"the guards' ServiceAccount may be left in the cluster: {str(error).rstrip('.')}."
        return False, Finding("guard_account_left", detail, f"once no guard follows Nodes, run {_BY_HAND}")
    detail = "the guards' ServiceAccounts, roles, tokens and table are removed from the cluster."
    if state == "released":
        detail = f"the ServiceAccount {'/'.join(CONTROL_PLANES)} is removed, once no control plane uses it any more."
    return objects.changed, Finding("guard_changed", detail) if objects.changed else None


def _try(access: Access) -> Answer:
    return try_token(access, f"{NODES}?limit=1")


def _problem(store: Store, patience: float) -> Finding | None:
    """A watch outlives its token by minutes, so the token is tried afresh."""
    try:
        access = store.access()
    except Error as error:
        return Finding("guard_no_access", f"the guard has no token: {error}.")

    def problem() -> str:
        status = store.status()
        # The visit reports a guard that is stopped, or that does not write.
        if not unit.running(store) or "file" in status.problems:
            return ""
        has_listed = status.listed_with == checksum(access)
        return status.problems.get("nodes", "" if has_listed else "It has not listed them yet.")

    waiting, answer = wait_until_clear(problem, patience, interval=0.05), _try(access)
    if answer.refused or answer.distrusted:
        return Finding("guard_no_access", f"the guard can't list Nodes with its token: {answer.message()}.")
    return Finding("guard_not_following", f"the guard is not watching the Nodes. {waiting}") if waiting else None


def give_table_token(store: Store, ca: str, token: str, servers: Sequence[Sequence[Any]]) -> bool:
    """Store what reads the cluster's table, and return whether that is a change."""
    address, port = _kubelets_server()
    access = Access(address, port, ca, token, tuple((str(host), int(number)) for host, number in servers))
    changed = store.read(TABLE_ACCESS) != encoded(access)
    store.write(TABLE_ACCESS, encoded(access))
    return changed


def _kubelets_server() -> tuple[str, int]:
    """A firewall may let a worker reach only the load balancer. A node that has not joined yet has no such server."""
    with contextlib.suppress(Error, ValueError):
        kubelet = installation().kubelet()
        if kubelet and kubelet.flag("kubeconfig"):
            server = urlsplit(kubeconfigs.load(kubelet.path(kubelet.flag("kubeconfig"))).server)
            return server.hostname or "", server.port or 443
    return "", 0


def wait_for_table(store: Store, patience: float, revision: int) -> str:
    """Return why the guard is not following the cluster's table, with its file at that revision at least."""
    if not store.states().follower():
        return "no guard there follows the cluster's table."
    if not unit.running(store):
        return "its guard is not running."

    def problem() -> str:
        status = store.status()
        cause = next(filter(None, map(status.problems.get, ("watch", "table", "file"))), "")
        try:
            is_watching = status.watches_table_with == store.access(TABLE_ACCESS).fingerprint()
        except Error as error:
            return f"its guard has no token for the table: {error}."
        if cause or not is_watching:
            return cause or "its guard has not reached the API yet."
        return "" if status.revision >= revision else f"its guard is still at the revision {status.revision}."

    return wait_until_clear(problem, patience, interval=0.05)
