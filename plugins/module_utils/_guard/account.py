# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guards' ServiceAccount, which can only list and watch Nodes. Every control plane may be at it at once."""

from __future__ import annotations

import base64
import json
import time
from typing import Any, Callable, Mapping

from .._base.errors import Error
from .._kubeapi.client import Api
from .._system.processes import wait_until_clear

NAME, NAMESPACE = "kubehosts-guard", "kube-system"
SELECTOR = f"app.kubernetes.io/name={NAME}"
# Annotations of the account: the current Secret's name, and the control planes that use it.
_SECRET, _HOLDERS = "kubehosts.cluster/token-secret", "kubehosts.cluster/control-planes"
_ACCOUNTS, _SECRETS = (f"/api/v1/namespaces/{NAMESPACE}/{kind}" for kind in ("serviceaccounts", "secrets"))
_RBAC = "rbac.authorization.k8s.io"
_GRANTS: Mapping[str, Mapping[str, object]] = {
    f"/apis/{_RBAC}/v1/clusterroles": {
        "rules": [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list", "watch"]}]
    },
    f"/apis/{_RBAC}/v1/clusterrolebindings": {
        "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": NAME},
        "subjects": [{"kind": "ServiceAccount", "name": NAME, "namespace": NAMESPACE}],
    },
}
_LABELS = dict([SELECTOR.split("=")])
_ROUNDS = 10
# kube-controller-manager fills a Secret at once, unless it is waiting to become the leader again, as after a roll.
_CONTROLLER_SECONDS, _TOKEN_PATIENCE = 2, 180
_YEAR = 365 * 24 * 3600


class Account:
    """No error from here quotes a Secret."""

    def __init__(self, admin: Api, check_mode: bool = False) -> None:
        self._admin, self._check_mode = admin, check_mode
        self.changed = False

    def token(self, holder: str, is_rejected: Callable[[str, str], bool]) -> tuple[str, str]:
        """Have every object as it should be, and return the cluster's CA and a token that is not rejected."""
        for collection, fields in _GRANTS.items():
            self._ensure(collection, fields)
        for _round in range(_ROUNDS):
            account = self._ensure(_ACCOUNTS, {"automountServiceAccountToken": False})
            notes = dict(account["metadata"].get("annotations") or {})
            old = notes.get(_SECRET)
            found = self._filled(old) if old else None
            if found and is_rejected(*found):
                found = None
            name = old if old and found else self._new_secret()
            if self._annotate(account, {_SECRET: name, _HOLDERS: " ".join(sorted({*_holders(account), holder}))}):
                if old and old != name:
                    self._send("DELETE", f"{_SECRETS}/{old}")
                found = found or self._filled(name)
                if found:
                    return found
            elif name != old:
                self._send("DELETE", f"{_SECRETS}/{name}")
        raise Error(f"Others keep changing the ServiceAccount {NAME}")

    def release(self, holder: str) -> None:
        """Take the control plane off the account, and remove that once it has no other."""
        for _round in range(_ROUNDS):
            account = self._send("GET", f"{_ACCOUNTS}/{NAME}")
            others = sorted(_holders(account) - {holder}) if account else []
            if not others:
                self.remove()
            if not others or self._annotate(account, {_HOLDERS: " ".join(others)}):
                return
        raise Error(f"Others keep changing the ServiceAccount {NAME}")

    def remove(self) -> None:
        secrets = self._send("GET", f"{_SECRETS}?labelSelector={SELECTOR}")["items"] or ()
        for secret in secrets:
            self._send("DELETE", f"{_SECRETS}/{secret['metadata']['name']}")
        for collection in (*_GRANTS, _ACCOUNTS):
            self._send("DELETE", f"{collection}/{NAME}")

    def _ensure(self, collection: str, fields: Mapping[str, object]) -> Any:
        for _round in range(_ROUNDS):
            found = self._send("GET", f"{collection}/{NAME}")
            if found is None:
                self._send("POST", collection, {"metadata": {"name": NAME, "labels": _LABELS}, **fields})
            elif all(found.get(key) == value for key, value in fields.items()):
                return found
            else:
                # A binding's role can't be changed.
                self._send("DELETE", f"{collection}/{NAME}", {"preconditions": {"uid": found["metadata"]["uid"]}})
        raise Error(f"Others keep changing {collection}/{NAME}")

    def _annotate(self, account: Any, notes: Mapping[str, str]) -> bool:
        """Return False if the account has changed since it was read."""
        before = account["metadata"].get("annotations") or {}
        account["metadata"]["annotations"] = after = {**before, **notes}
        return after == before or self._send("PUT", f"{_ACCOUNTS}/{NAME}", account) is not None

    def _new_secret(self) -> str:
        # A token is made of the account and the Secret's name alone. The same name would revive one that was revoked.
        metadata = {
            "generateName": f"{NAME}-",
            "labels": _LABELS,
            "annotations": {"kubernetes.io/service-account.name": NAME},
        }
        secret = self._send("POST", _SECRETS, {"metadata": metadata, "type": "kubernetes.io/service-account-token"})
        if secret is None:
            raise Error(f"The API would not create a Secret in {NAMESPACE}")
        return str(secret["metadata"]["name"])

    def _filled(self, name: str) -> tuple[str, str] | None:
        """Return the Secret's CA and token, or None if it is gone."""
        secret: Any = None

        def problem() -> str:
            nonlocal secret
            secret = self._send("GET", f"{_SECRETS}/{name}")
            return "" if secret is None or (secret.get("data") or {}).get("token") else "empty"

        if wait_until_clear(problem, _CONTROLLER_SECONDS):
            self._fill(secret)
            if wait_until_clear(problem, _TOKEN_PATIENCE):
                raise Error(f"The Secret {name} got no token in {_TOKEN_PATIENCE} s. Is kube-controller-manager up?")
        if secret is None:
            return None
        ca, token = (base64.b64decode(secret["data"].get(key, "")).decode("ascii") for key in ("ca.crt", "token"))
        return ca, token

    def _fill(self, secret: Any) -> None:
        """Have the apiserver issue a token that lasts as long as the Secret, unless it is set to shorten tokens."""
        name, uid = secret["metadata"]["name"], secret["metadata"]["uid"]
        bound = {"apiVersion": "v1", "kind": "Secret", "name": name, "uid": uid}
        request = {"spec": {"expirationSeconds": 100 * _YEAR, "boundObjectRef": bound}}
        answer = self._admin.send("POST", f"{_ACCOUNTS}/{NAME}/token", request)
        issued = json.loads(answer.body)["status"] if answer.status == 201 else None
        if issued and int(issued["expirationTimestamp"][:4]) >= time.gmtime().tm_year + 10:
            data = {"token": issued["token"].encode(), "ca.crt": self._admin.client.ca}
            secret["data"] = {key: base64.b64encode(value).decode() for key, value in data.items()}
            self._send("PUT", f"{_SECRETS}/{name}", secret)

    def _send(self, method: str, path: str, body: object = None) -> Any:
        """Return None for an object that is not there, or where another control plane came first."""
        dry = self._check_mode and method != "GET"
        # The options of a DELETE are read from its body, if it has one.
        body = {**body, "dryRun": ["All"]} if dry and method == "DELETE" and isinstance(body, dict) else body
        answer = self._admin.send(method, f"{path}?dryRun=All" if dry else path, body)
        if answer.status in (404, 409):
            return None
        if not 200 <= answer.status < 300:
            advice = ". Set etchosts_kubeconfig to an administrator's" if answer.status == 403 else ""
            raise Error(f"{method} {path} failed: {answer.message()}{advice}")
        self.changed |= method != "GET"
        return json.loads(answer.body)


def _holders(account: Any) -> set[str]:
    return set((account["metadata"].get("annotations") or {}).get(_HOLDERS, "").split())
