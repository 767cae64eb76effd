# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A run's work on the cluster's table, from a control plane: store it, compare it, or remove it with its roles."""

from __future__ import annotations

import contextlib
import time
from typing import Any, Mapping, Sequence

from .._base.errors import Error
from .._distros.table import UNKNOWN, Distribution
from .._dns.corefile import server_blocks
from .._dns.kube_system import COREDNS_APPS, COREFILE_KEY, KubeSystem
from .._dns.owners import owner
from .._dns.store import RECORD
from .._kubeapi.client import Api
from .._kubeapi.conflicts import WriteConflictError, retry_on_conflict
from .._system.processes import wait_until_clear
from . import cluster_table
from .account import CONTROL_PLANES, KUBELETS, LABELS, Account, Identity, Objects, Role, rule
from .cluster_table import CONFIG_MAPS, NAME, NAMESPACE, OLD_READER, PATH, TITLE, Reading, StoredTable
from .next_revision import OTHER_PODS, StoreRequest, StoreResult, difference, next_revision

_READ = Role(NAMESPACE, "kubehosts-nodes", KUBELETS, [rule("configmaps", ["get", "list", "watch"], [NAME])])
# A control plane with no kubelet watches the table with its own token.
_UPDATE_RULE = rule("configmaps", ["get", "list", "watch", "update"], [NAME])
_UPDATE = Role(NAMESPACE, CONTROL_PLANES.name, CONTROL_PLANES, [_UPDATE_RULE])
_UPDATE_DNS = Role("kube-system", "kubehosts-guard-coredns", CONTROL_PLANES)
_OLD_READER = Identity(NAMESPACE, OLD_READER)
_NAMESPACES = "/api/v1/namespaces"
_TRIES = 20
_PATIENCE = 30


def store_table(objects: Objects, request: StoreRequest, distribution: Distribution = UNKNOWN) -> StoreResult:
    """Store the next revision if the table differs, and grant the guards' roles. In check mode, only compare."""
    _ensure_namespace(objects)
    coredns, coredns_pods = _corefile_for_guards(objects.api, request, distribution)

    def read_and_write() -> tuple[StoredTable, str]:
        """Return the table as the cluster has it now, and what was wrong with the one before."""
        config_map = objects.send("GET", PATH)
        reading = Reading.of(config_map)
        reading.refuse_later_release()
        old = reading.stored
        new = next_revision(old, request, int(time.time() * 1000), coredns, coredns_pods)
        if new != old and not _write(objects, config_map, new):
            raise WriteConflictError(TITLE)
        return new, difference(old, new, request) if old else reading.fault

    new, drift = retry_on_conflict(read_and_write, TITLE, _TRIES)
    table_changed = objects.changed
    objects.changed = False
    _grant(objects, new)
    if objects.changed and not drift:
        drift = "the guards' roles for the table are missing or out of date"
    problem = _coredns_problem(objects.api, new)
    changed = table_changed or objects.changed
    return StoreResult(changed, new.revision, new.table.followed, drift, drift == OTHER_PODS, problem)


def _write(objects: Objects, config_map: Mapping[str, Any] | None, new: StoredTable) -> bool:
    """Return False if somebody else wrote first."""
    fields = new.fields()
    # What no guard would accept is never stored.
    cluster_table.read(fields)
    if config_map:
        return objects.send("PUT", PATH, {"metadata": config_map["metadata"], **fields}) is not None
    return objects.send("POST", CONFIG_MAPS, {"metadata": {"name": NAME, "labels": LABELS}, **fields}) is not None


def _corefile_for_guards(api: Api, request: StoreRequest, distribution: Distribution) -> tuple[str, Sequence[str]]:
    """Return the ConfigMap with the Corefile that the guards are to edit, and CoreDNS's pods. Both may be empty."""
    kube_system = KubeSystem(api)
    if not request.table.patterns or request.coredns is False:
        return "", ()
    if request.coredns is None and not kube_system.config_map(RECORD).document:
        return "", ()
    pods = kube_system.pods(*COREDNS_APPS)
    name = kube_system.corefile_of(pods)
    if owner(distribution, kube_system.config_map(name), pods, request.kubespray_inventory):
        return "", ()
    return name, sorted(pod.name for pod in pods)


def _coredns_problem(api: Api, stored: StoredTable) -> str:
    if not stored.coredns:
        return ""
    # A Corefile that can't be read at all is reported when the run comes to edit it.
    with contextlib.suppress(Error):
        corefile = KubeSystem(api).config_map(stored.coredns).data.get(COREFILE_KEY, "")
        if not server_blocks(corefile).reloads:
            return "followed Nodes do not reach CoreDNS, since its server block has no reload"
    return ""


def _grant(objects: Objects, stored: StoredTable) -> None:
    objects.grant(_READ)
    if stored.table.patterns:
        objects.grant(_UPDATE)
    else:
        objects.revoke(_UPDATE)
    if not stored.coredns:
        objects.revoke(_UPDATE_DNS)
        return
    rules = [rule("configmaps", ["get", "update"], [stored.coredns, RECORD])]
    if stored.coredns_pods:
        # An annotation makes kubelet bring the Corefile at once. Through the status, no container can change.
        rules.append(rule("pods/status", ["patch"], list(stored.coredns_pods)))
    objects.grant(_UPDATE_DNS._replace(rules=rules))


def _namespace(objects: Objects) -> Any:
    return objects.send("GET", f"{_NAMESPACES}/{NAMESPACE}")


def _is_terminating(objects: Objects) -> str:
    return "terminating" if "deletionTimestamp" in (_namespace(objects) or {"metadata": {}})["metadata"] else ""


def _ensure_namespace(objects: Objects) -> None:
    if not objects.check_mode and wait_until_clear(lambda: _is_terminating(objects), 2 * _PATIENCE, interval=0.5):
        raise Error(f"the namespace {NAMESPACE} is still being deleted. See why with kubectl describe namespace")
    objects.ensure(_NAMESPACES, NAMESPACE, {})


def remove_old_reader(objects: Objects) -> None:
    """Remove the account, the token and the role by which the guards of release 2.0 read the table."""
    Account(objects, _OLD_READER).remove()
    objects.revoke(Role(NAMESPACE, _OLD_READER.name, _OLD_READER))


def remove_table(objects: Objects) -> None:
    """Remove the table and its roles, each by name, since an unwell cluster can take for ever to empty a namespace."""
    objects.revoke(_UPDATE_DNS)
    namespace = _namespace(objects)
    if namespace is None:
        return
    remove_old_reader(objects)
    for role in (_READ, _UPDATE):
        objects.revoke(role)
    objects.delete(PATH)
    is_ours = LABELS.items() <= (namespace["metadata"].get("labels") or {}).items()
    if is_ours and not _is_terminating(objects):
        objects.send("DELETE", f"{_NAMESPACES}/{NAMESPACE}")
        wait_until_clear(lambda: _is_terminating(objects), _PATIENCE, interval=0.25)
