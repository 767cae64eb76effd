# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guards' ServiceAccounts, roles and tokens. Every control plane may be at them at once."""

from __future__ import annotations

import base64
import json
import time
from typing import Any, Callable, Mapping, NamedTuple, Sequence

from .._base.errors import Error
from .._kubeapi.client import Api
from .._kubeapi.conflicts import WriteConflictError, retry_on_conflict
from .._system.processes import wait_until_clear

LABELS = {"app.kubernetes.io/name": "kubehosts-guard"}
SELECTOR = "app.kubernetes.io/name=kubehosts-guard"
# Annotations of an account: the current Secret's name, and the control planes that use it.
_SECRET = "kubehosts.cluster/token-secret"
_HOLDERS = "kubehosts.cluster/control-planes"
_RBAC = "rbac.authorization.k8s.io"
_TRIES = 10
# kube-controller-manager fills a Secret at once, unless it is waiting to become the leader again, as after a roll.
_CONTROLLER_SECONDS = 2
_TOKEN_PATIENCE = 180
_YEAR = 365 * 24 * 3600


class Identity(NamedTuple):
    namespace: str
    name: str

    def subject(self) -> dict[str, str]:
        """Return it as a binding names it."""
        if self.namespace:
            return {"kind": "ServiceAccount", "namespace": self.namespace, "name": self.name}
        return {"kind": "Group", "apiGroup": _RBAC, "name": self.name}


# In place of a ServiceAccount: the group that every kubelet is in.
KUBELETS = Identity("", "system:nodes")


class Role(NamedTuple):
    """A role with its binding. With no namespace, they are the cluster's."""

    namespace: str
    name: str
    holder: Identity
    rules: Sequence[Mapping[str, Sequence[str]]] = ()

    def collections(self) -> tuple[str, str]:
        start = f"/apis/{_RBAC}/v1/" + (f"namespaces/{self.namespace}/" if self.namespace else "cluster")
        return f"{start}roles", f"{start}rolebindings"


def rule(resource: str, verbs: Sequence[str], names: Sequence[str] = ()) -> dict[str, Sequence[str]]:
    return {"apiGroups": [""], "resources": [resource], "verbs": verbs, **({"resourceNames": names} if names else {})}


CONTROL_PLANES = Identity("kube-system", "kubehosts-guard")
WATCH_NODES = Role("", CONTROL_PLANES.name, CONTROL_PLANES, [rule("nodes", ["list", "watch"])])


class Objects:
    """`changed` says whether any was written, or would be in check mode. No error from here quotes a Secret."""

    def __init__(self, api: Api, check_mode: bool = False) -> None:
        self.api = api
        self.check_mode = check_mode
        self.changed = False

    def ensure(self, collection: str, name: str, fields: Mapping[str, object]) -> Any:
        """Return the object. In check mode, return None if it would have to change."""
        path = f"{collection}/{name}"

        def bring_closer() -> Any:
            existing = self.send("GET", path)
            if existing is not None and all(existing.get(key) == value for key, value in fields.items()):
                return existing
            if existing is None:
                self.send("POST", collection, {"metadata": {"name": name, "labels": LABELS}, **fields})
            elif existing.get("roleRef") == fields.get("roleRef"):
                self.send("PUT", path, {**existing, **fields})
            else:
                # A binding's role can't be changed.
                self.send("DELETE", path, {"preconditions": {"uid": existing["metadata"]["uid"]}})
            if self.check_mode:
                return None
            # Only the next read tells whose write has counted.
            raise WriteConflictError(path)

        return retry_on_conflict(bring_closer, path, _TRIES)

    def grant(self, role: Role) -> None:
        roles, bindings = role.collections()
        self.ensure(roles, role.name, {"rules": role.rules})
        reference = {"apiGroup": _RBAC, "kind": "Role" if role.namespace else "ClusterRole", "name": role.name}
        self.ensure(bindings, role.name, {"roleRef": reference, "subjects": [role.holder.subject()]})

    def revoke(self, role: Role) -> None:
        for collection in role.collections():
            self.delete(f"{collection}/{role.name}")

    def delete(self, path: str) -> None:
        if self.send("GET", path) is not None:
            self.send("DELETE", path)

    def send(self, method: str, path: str, body: object = None) -> Any:
        """Return None for an object that is not there, or where another control plane came first."""
        if self.check_mode and method != "GET":
            self.changed = True
            return {}
        answer = self.api.send(method, path, body)
        if answer.status in (404, 409):
            return None
        if not 200 <= answer.status < 300:
            advice = ". Set etchosts_kubeconfig to an administrator's" if answer.status == 403 else ""
            raise Error(f"{method} {path} failed: {answer.message()}{advice}")
        self.changed |= method != "GET"
        return json.loads(answer.body)


class Account:
    def __init__(self, objects: Objects, identity: Identity) -> None:
        self._objects = objects
        self._send = objects.send
        self._name = identity.name
        self._title = f"the ServiceAccount {identity.name}"
        self._accounts = f"/api/v1/namespaces/{identity.namespace}/serviceaccounts"
        self._secrets = f"/api/v1/namespaces/{identity.namespace}/secrets"
        self._path = f"{self._accounts}/{self._name}"

    def token(self, holder: str, is_rejected: Callable[[str, str], bool]) -> tuple[str, str]:
        """Return the cluster's CA and a token that is not rejected. In check mode, both are empty if there is none."""
        return retry_on_conflict(lambda: self._try_for_token(holder, is_rejected), self._title, _TRIES)

    def _try_for_token(self, holder: str, is_rejected: Callable[[str, str], bool]) -> tuple[str, str]:
        account = self._objects.ensure(self._accounts, self._name, {"automountServiceAccountToken": False})
        old_secret = _annotations(account).get(_SECRET, "") if account else ""
        ca_and_token = self._filled(old_secret) if old_secret else None
        if ca_and_token and is_rejected(*ca_and_token):
            ca_and_token = None
        if self._objects.check_mode:
            if not ca_and_token:
                self._objects.changed = True
            return ca_and_token or ("", "")
        secret = old_secret if ca_and_token else self._new_secret()
        holders = " ".join(sorted({*_holders(account), holder} - {""}))
        if not self._annotate(account, {_SECRET: secret, _HOLDERS: holders}):
            if secret != old_secret:
                self._send("DELETE", f"{self._secrets}/{secret}")
            raise WriteConflictError(self._title)
        if old_secret and old_secret != secret:
            self._send("DELETE", f"{self._secrets}/{old_secret}")
        ca_and_token = ca_and_token or self._filled(secret)
        if not ca_and_token:
            raise WriteConflictError(self._title)
        return ca_and_token

    def join(self, holder: str) -> tuple[str, str]:
        """Return the CA and the token that the account has, and note who holds it now. Create nothing."""
        account = self._send("GET", self._path)
        secret_name = _annotations(account).get(_SECRET) if account else None
        ca_and_token = self._filled(secret_name) if secret_name else None
        if not (ca_and_token and self._annotate(account, {_HOLDERS: " ".join(sorted({*_holders(account), holder}))})):
            raise Error(f"The ServiceAccount {self._name} has no token, or has just changed")
        return ca_and_token

    def release(self, holder: str) -> bool:
        """Take the control plane off the account, and return whether it was the last."""

        def take_off() -> bool:
            account = self._send("GET", self._path)
            others = sorted(_holders(account) - {holder}) if account else []
            if others and not self._annotate(account, {_HOLDERS: " ".join(others)}):
                raise WriteConflictError(self._title)
            return not others

        return retry_on_conflict(take_off, self._title, _TRIES)

    def remove(self) -> None:
        for secret in self._send("GET", f"{self._secrets}?labelSelector={SELECTOR}")["items"] or ():
            self._send("DELETE", f"{self._secrets}/{secret['metadata']['name']}")
        self._objects.delete(self._path)

    def _annotate(self, account: Any, notes: Mapping[str, str]) -> bool:
        """Return False if the account has changed since it was read."""
        before = _annotations(account)
        after = {**before, **notes}
        account["metadata"]["annotations"] = after
        return after == before or self._send("PUT", self._path, account) is not None

    def _new_secret(self) -> str:
        # A token is made of the account and the Secret's name alone. The same name would revive one that was revoked.
        metadata = {
            "generateName": f"{self._name}-",
            "labels": LABELS,
            "annotations": {"kubernetes.io/service-account.name": self._name},
        }
        secret = self._send(
            "POST", self._secrets, {"metadata": metadata, "type": "kubernetes.io/service-account-token"}
        )
        if secret is None:
            raise Error(f"The API would not create a Secret for {self._name}")
        return str(secret["metadata"]["name"])

    def _filled(self, name: str) -> tuple[str, str] | None:
        """Return the Secret's CA and token, or None if it is gone."""
        secret: Any = None

        def problem() -> str:
            nonlocal secret
            secret = self._send("GET", f"{self._secrets}/{name}")
            return "" if secret is None or (secret.get("data") or {}).get("token") else "empty"

        if wait_until_clear(problem, _CONTROLLER_SECONDS):
            if self._objects.check_mode:
                return None
            self._fill(secret)
            if wait_until_clear(problem, _TOKEN_PATIENCE):
                raise Error(f"The Secret {name} got no token in {_TOKEN_PATIENCE} s. Is kube-controller-manager up?")
        if secret is None:
            return None
        return _decoded(secret, "ca.crt"), _decoded(secret, "token")

    def _fill(self, secret: Any) -> None:
        """Have the apiserver issue a token that lasts as long as the Secret, unless it is set to shorten tokens."""
        name = secret["metadata"]["name"]
        uid = secret["metadata"]["uid"]
        api = self._objects.api
        bound = {"apiVersion": "v1", "kind": "Secret", "name": name, "uid": uid}
        answer = api.send(
            "POST", f"{self._path}/token", {"spec": {"expirationSeconds": 100 * _YEAR, "boundObjectRef": bound}}
        )
        issued = json.loads(answer.body)["status"] if answer.status == 201 else None
        if issued and int(issued["expirationTimestamp"][:4]) >= time.gmtime().tm_year + 10:
            data = {"token": issued["token"].encode(), "ca.crt": api.client.ca}
            secret["data"] = {key: base64.b64encode(value).decode() for key, value in data.items()}
            self._send("PUT", f"{self._secrets}/{name}", secret)


def _decoded(secret: Any, key: str) -> str:
    return base64.b64decode(secret["data"].get(key, "")).decode("ascii", "ignore")


def _annotations(account: Any) -> Mapping[str, str]:
    return account["metadata"].get("annotations") or {}


def _holders(account: Any) -> set[str]:
    return set(_annotations(account).get(_HOLDERS, "").split())
