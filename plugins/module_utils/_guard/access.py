# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Give this control plane's guard a token, try that token, or take it away. The token never leaves the node."""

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
from .account import NAME, NAMESPACE, SELECTOR, Account
from .state import ACCESS, Access, Store, checksum, encoded

STATES = ("present", "checked", "released", "absent")
_LIST_PATIENCE = 40
_BY_HAND = f"kubectl -n {NAMESPACE} delete secret,serviceaccount,clusterrole,clusterrolebinding -l {SELECTOR}"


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


def _sign_in(kubeconfig: str | None) -> Api:
    apiserver = _apiserver.running()
    if apiserver is None:
        raise Error("its apiserver is not running")
    return apiserver.sign_in(kubeconfig).api


def _grant(store: Store, kubeconfig: str | None) -> tuple[bool, Finding | None]:
    try:
        admin = _sign_in(kubeconfig)
        account, server = Account(admin), (admin.address, admin.port)
        ca, token = account.token(socket.gethostname(), lambda *found: _try(Access(*server, *found)).status == 401)
        access = Access(*server, ca, token)
        # An apiserver learns of a new token and role a moment later, and a guard that it refuses waits half a minute.
        wait_until_clear(lambda: "refused" * (_try(access).status in (401, 403)), _LIST_PATIENCE)
        changed = account.changed or store.read(ACCESS) != encoded(access)
        store.write(ACCESS, encoded(access))
    except (Error, OSError) as error:
        # With the token that it has, the guard goes on by itself when the apiserver is back.
        problem = _problem(store, patience=0)
        kind = problem.kind if problem else "guard_not_following"
        return False, Finding(kind, f"the guard's token could not be fetched: {str(error).rstrip('.')}.")
    return changed, _problem(store, _LIST_PATIENCE)


def _withdraw(store: Store, state: str, kubeconfig: str | None, check_mode: bool) -> tuple[bool, Finding | None]:
    try:
        account = Account(_sign_in(kubeconfig), check_mode)
        if state == "absent":
            account.remove()
        else:
            account.release(socket.gethostname())
        if not check_mode:
            store.write(ACCESS, None)
    except (Error, OSError) as error:
        detail = f"the guards' ServiceAccount may be left in the cluster: {str(error).rstrip('.')}."
        return False, Finding("guard_account_left", detail, f"once no guard follows Nodes, run {_BY_HAND}")
    detail = f"the ServiceAccount {NAMESPACE}/{NAME} is removed with its role and token, once no control plane uses it."
    return account.changed, Finding("guard_changed", detail) if account.changed else None


def _try(access: Access) -> Answer:
    with contextlib.suppress(Error):
        client = Client(Credentials("", access.ca.encode(), token=access.token))
        return Api(client, access.address, access.port).get(f"{NODES}?limit=1")
    return Answer(0, b"its CA is not valid", distrusted=True)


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
    if answer.status in (401, 403) or answer.distrusted:
        return Finding("guard_no_access", f"the guard can't list Nodes with its token: {answer.message()}.")
    return Finding("guard_not_following", f"the guard is not watching the Nodes. {waiting}") if waiting else None
