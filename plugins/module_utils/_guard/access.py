# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Give a control plane's guard its token, try it, or take it away. The token never leaves the node."""

from __future__ import annotations

import contextlib
import socket
from typing import NamedTuple, Sequence

from .._base.errors import Error
from .._base.finding import Finding
from .._control import apiserver as _apiserver
from .._hosts.followed import followed_names
from .._kubeapi.client import Answer, Api, Client
from .._kubeapi.kubeconfig import Credentials
from .._kubeapi.nodes import NODES
from .._pods.node_file import NodeFile
from .._system.processes import wait_until_clear
from . import unit
from .account import CONTROL_PLANES, SELECTOR, WATCH_NODES, Account, Objects
from .state import ACCESS, Access, Store, TokenState, checksum, encoded

_LIST_PATIENCE = 40
# For the guard of a control plane that has only just joined.
_FETCH_PATIENCE = 10
_BY_HAND = (
    f"kubectl delete -A secret,serviceaccount,role,rolebinding,clusterrole,clusterrolebinding,namespace -l {SELECTOR}"
)


class AccessResult(NamedTuple):
    changed: bool
    findings: Sequence[Finding]
    # The Nodes in the file, now that the guard has had its token.
    followed: Sequence[str]


def manage(state: TokenState, kubeconfig: str | None, check_mode: bool) -> AccessResult:
    store = Store()
    if state in (TokenState.RELEASED, TokenState.ABSENT):
        changed, finding = _withdraw(store, state, kubeconfig, check_mode)
    elif state is TokenState.CHECKED:
        if unit.running(store):
            wait_until_clear(lambda: "" if store.names(ACCESS) else "no token", _FETCH_PATIENCE)
        changed = False
        finding = _problem(store, patience=0)
    elif check_mode:
        finding = _problem(store, patience=0)
        changed = finding is not None and finding.kind == "guard_no_access"
        finding = None if changed else finding
    else:
        changed, finding = _grant(store, kubeconfig)
    findings = [finding] if finding else []
    if changed and state is TokenState.PRESENT:
        findings.append(Finding("guard_changed", "the guard is given its token and role for watching the Nodes."))
    return AccessResult(changed, findings, followed_names(NodeFile().content))


def join_account(store: Store, kubeconfig: str | None) -> None:
    """Store the token that the other control planes have, or raise Error."""
    api = sign_in(kubeconfig)
    ca, token = Account(Objects(api), CONTROL_PLANES).join(socket.gethostname())
    store.write(ACCESS, encoded(Access(api.address, api.port, ca, token)))


def sign_in(kubeconfig: str | None) -> Api:
    apiserver = _apiserver.running()
    if apiserver is None:
        raise Error("its apiserver is not running")
    return apiserver.sign_in(kubeconfig).api


def _grant(store: Store, kubeconfig: str | None) -> tuple[bool, Finding | None]:
    try:
        objects = Objects(sign_in(kubeconfig))
        account = Account(objects, CONTROL_PLANES)
        server = (objects.api.address, objects.api.port)
        objects.grant(WATCH_NODES)

        def is_rejected(ca: str, token: str) -> bool:
            return _try(Access(*server, ca, token)).status == 401

        ca, token = account.token(socket.gethostname(), is_rejected)
        access = Access(*server, ca, token)
        # An apiserver learns of a new token and role a moment later, and a guard that it refuses pauses.
        wait_until_clear(lambda: "refused" if _try(access).refused else "", _LIST_PATIENCE)
        changed = objects.changed or store.read(ACCESS) != encoded(access)
        store.write(ACCESS, encoded(access))
    except (Error, OSError) as error:
        # With the token that it has, the guard goes on by itself when the apiserver is back.
        problem = _problem(store, patience=0)
        if problem and problem.kind == "guard_not_following":
            return False, problem
        kind = problem.kind if problem else "check_skipped"
        what = "fetched" if problem else "checked, though the guard is watching the Nodes"
        return False, Finding(kind, f"the guard's token could not be {what}: {str(error).rstrip('.')}.")
    if "nodes" in store.status().problems:
        unit.wake(store)
    return changed, _problem(store, _LIST_PATIENCE)


def _withdraw(store: Store, state: TokenState, kubeconfig: str | None, check_mode: bool) -> tuple[bool, Finding | None]:
    try:
        objects = Objects(sign_in(kubeconfig), check_mode)
        account = Account(objects, CONTROL_PLANES)
        if state is TokenState.ABSENT or account.release(socket.gethostname()):
            account.remove()
            objects.revoke(WATCH_NODES)
        if not check_mode:
            store.write(ACCESS, None)
    except (Error, OSError) as error:
        detail = f"the guards' ServiceAccount may be left in the cluster: {str(error).rstrip('.')}."
        return False, Finding("guard_account_left", detail, f"once no guard follows Nodes, run {_BY_HAND}")
    detail = f"the ServiceAccount {'/'.join(CONTROL_PLANES)} is removed, once no control plane uses it any more."
    return objects.changed, Finding("guard_changed", detail) if objects.changed else None


def _try(access: Access) -> Answer:
    with contextlib.suppress(Error):
        client = Client(Credentials("", access.ca.encode(), token=access.token))
        return Api(client, access.address, access.port).get(f"{NODES}?limit=1")
    return Answer(0, b"its CA is not valid", distrusted=True)


def _problem(store: Store, patience: float) -> Finding | None:
    """Return what keeps the guard from watching the Nodes.

    A watch outlives its token by minutes, so the token is tried afresh.
    """
    try:
        access = store.access()
    except Error as error:
        return Finding("guard_no_access", f"the guard has no token: {error}.")

    def problem() -> str:
        status = store.status()
        # The visit reports a guard that is stopped, or that does not write.
        if not unit.running(store) or "file" in status.problems:
            return ""
        # Only a run that may have stored a new token waits for a list with that very one.
        has_listed = status.listed_with == checksum(access) if patience else bool(status.listed_with)
        return status.problems.get("nodes", "" if has_listed else "It has not listed them yet.")

    waiting = wait_until_clear(problem, patience, interval=0.05)
    answer = _try(access)
    if answer.refused or answer.distrusted:
        return Finding("guard_no_access", f"the guard can't list Nodes with its token: {answer.message()}.")
    return Finding("guard_not_following", f"the guard is not watching the Nodes. {waiting}") if waiting else None
