# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Give this control plane's guard a token, try that token, or take it away. The token never leaves the node."""

from __future__ import annotations

import contextlib
import socket
from typing import NamedTuple, Sequence

from .._base.errors import Error
from .._base.finding import Finding
from .._base.records import from_wire
from .._control import apiserver as _apiserver
from .._hosts.followed import followed_names
from .._kubeapi.client import REQUEST_TIMEOUT, Answer, Client
from .._kubeapi.kubeconfig import Credentials
from .._pods.node_file import NodeFile
from .._system.processes import wait_until_clear
from . import unit
from .account import NAMESPACE, SELECTOR, Account
from .state import ACCESS, Access, Store, checksum, encoded

STATES = ("present", "checked", "released", "absent")
_LIST_PATIENCE = 30
_BY_HAND = f"kubectl -n {NAMESPACE} delete secret,serviceaccount,clusterrole,clusterrolebinding -l {SELECTOR}"


class AccessResult(NamedTuple):
    changed: bool
    findings: Sequence[Finding]
    # The Nodes in the file, now that the guard has had its token.
    followed: Sequence[str]


def manage(state: str, kubeconfig: str | None, check_mode: bool) -> AccessResult:
    store = Store()
    if state in ("released", "absent"):
        changed, finding = (False, None) if check_mode else _withdraw(store, state, kubeconfig)
    elif state == "checked":
        changed, finding = False, _trouble(store, patience=0)
    elif check_mode:
        finding = _trouble(store, patience=0)
        changed = finding is not None and finding.kind == "guard_no_access"
        finding = None if changed else finding
    else:
        changed, finding = _grant(store, kubeconfig)
    return AccessResult(changed, [finding] if finding else [], followed_names(NodeFile().content))


def _sign_in(kubeconfig: str | None) -> tuple[Account, str, int]:
    apiserver = _apiserver.running()
    if apiserver is None:
        raise Error("its apiserver is not running")
    address, port = apiserver.address, apiserver.port
    return Account(apiserver.sign_in(kubeconfig).api.client, address, port), address, port


def _grant(store: Store, kubeconfig: str | None) -> tuple[bool, Finding | None]:
    try:
        account, address, port = _sign_in(kubeconfig)
        ca, token = account.token(
            socket.gethostname(), lambda *found: _is_rejected(_try(Access(address, port, *found)))
        )
        stored = encoded(Access(address, port, ca, token))
        changed = account.changed or store.read(ACCESS) != stored
        store.write(ACCESS, stored)
    except (Error, OSError) as error:
        # With the token that it has, the guard goes on by itself when the apiserver is back.
        trouble = _trouble(store, patience=0)
        kind = trouble.kind if trouble else "guard_not_following"
        return False, Finding(kind, f"the guard's token could not be fetched: {str(error).rstrip('.')}.")
    return changed, _trouble(store, _LIST_PATIENCE)


def _withdraw(store: Store, state: str, kubeconfig: str | None) -> tuple[bool, Finding | None]:
    try:
        account, _address, _port = _sign_in(kubeconfig)
        if state == "absent":
            account.remove()
        else:
            account.release(socket.gethostname())
        if store.read(ACCESS):
            store.write(ACCESS, None)
    except (Error, OSError) as error:
        detail = f"the guards' ServiceAccount may be left in the cluster: {str(error).rstrip('.')}."
        return False, Finding("guard_account_left", detail, f"once no guard follows Nodes, run {_BY_HAND}")
    return account.changed, None


def _try(access: Access) -> Answer:
    with contextlib.suppress(Error):
        client = Client(Credentials("", access.ca.encode(), token=access.token))
        return client.get(access.address, access.port, "/api/v1/nodes?limit=1", REQUEST_TIMEOUT)
    return Answer(0, b"its CA is not valid", distrusted=True)


def _is_rejected(answer: Answer) -> bool:
    return answer.status == 401


def _trouble(store: Store, patience: float) -> Finding | None:
    """A watch outlives its token by minutes, so the token is tried afresh."""
    try:
        access = from_wire(Access, store.load(ACCESS))
    except Error as error:
        return Finding("guard_no_access", f"the guard has no token: {error}.")

    def problem() -> str:
        status = store.status()
        # The visit reports a guard that is stopped, or that does not write.
        if not unit.running(store) or status.problem:
            return ""
        return status.api_problem or ("" if status.listed_with == checksum(access) else "It has not listed them yet.")

    waiting, answer = wait_until_clear(problem, patience, interval=0.05), _try(access)
    if answer.status in (401, 403) or answer.distrusted:
        return Finding("guard_no_access", f"the guard can't list Nodes with its token: {answer.message()}.")
    return Finding("guard_not_following", f"the guard is not watching the Nodes. {waiting}") if waiting else None
