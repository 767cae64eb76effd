# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A run's work on the cluster's table, from a control plane: store it, compare it, or remove it with its accounts."""

from __future__ import annotations

import contextlib
import hashlib
import json
from typing import Any, Mapping, NamedTuple, Sequence

from .._base.errors import Error, listing
from .._base.records import from_wire, list_of
from .._distros.table import UNKNOWN, Distribution
from .._dns.corefile import server_blocks
from .._dns.kube_system import COREDNS_APPS, COREFILE_KEY, KubeSystem
from .._dns.owners import owner
from .._dns.store import RECORD
from .._hosts.keep import Keep
from .._hosts.syntax import entries, pairs
from .._kubeapi.client import Answer, Api, Client
from .._kubeapi.kubeconfig import Credentials
from .._system.processes import wait_until_clear
from . import cluster_table
from .account import CONTROL_PLANES, LABELS, Account, Identity, Objects, Role, rule
from .cluster_table import CONFIG_MAPS, NAME, NAMESPACE, TITLE, Followed, Rows, StoredTable, Table, shared_rows
from .state import Access, Following, States

READER = Identity(NAMESPACE, "kubehosts-reader")
_READ = Role(NAMESPACE, READER.name, READER, [rule("configmaps", ["get", "list", "watch"], [NAME])])
_UPDATE = Role(NAMESPACE, CONTROL_PLANES.name, CONTROL_PLANES, [rule("configmaps", ["get", "update"], [NAME])])
_UPDATE_DNS = Role("kube-system", "kubehosts-guard-coredns", CONTROL_PLANES)
_PATH, _NAMESPACES = f"{CONFIG_MAPS}/{NAME}", "/api/v1/namespaces"
_TRIES, _PATIENCE = 20, 30
_OTHER_PODS = "CoreDNS has other pods than at the last run, so followed Nodes take up to 90 s longer to reach them"


class TableRequest(NamedTuple):
    rows: Rows
    service_rows: Rows
    load_balancer: str
    exempt_from_max_loss: Sequence[str]
    # When this run began to write, and the controller's clock now.
    run: int
    clock: int
    # None if a node that had the cluster's table has held this run's table to that limit already.
    max_loss: str | None
    # The entries that this run took out of such nodes' blocks.
    removed: str = ""
    coredns: bool | None = None
    kubespray_inventory: bool = False

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> TableRequest:
        def read_rows(rows: Mapping[str, Any]) -> Rows:
            return from_wire(Rows, rows, keeps=list_of(Keep))

        return from_wire(cls, data, rows=read_rows, service_rows=read_rows)


class TableResult(NamedTuple):
    changed: bool = False
    # Of the cluster's copy, as the run leaves it. 0 if there is none.
    revision: int = 0
    # What was wrong with the cluster's copy, or with its roles, before this run.
    drift: str = ""
    # Whether that is only that CoreDNS has other pods by now.
    only_pods_differ: bool = False
    # Why the followed Nodes won't reach CoreDNS.
    coredns_problem: str = ""


def sealed(value: object, key: str) -> str:
    """Encrypt a value for its way to the controller. The key is random, is used once, and is in no output."""
    return _with_key_stream(json.dumps(value).encode(), key).hex()


def unsealed(text: str, key: str) -> Any:
    return json.loads(_with_key_stream(bytes.fromhex(text), key))


def _with_key_stream(data: bytes, key: str) -> bytes:
    return bytes(one ^ other for one, other in zip(data, hashlib.shake_256(key.encode()).digest(len(data))))


def try_token(access: Access, path: str) -> Answer:
    with contextlib.suppress(Error):
        client = Client(Credentials("", access.ca.encode(), token=access.token))
        return Api(client, access.address, access.port).get(path)
    return Answer(0, b"its CA is not valid", distrusted=True)


def store_table(
    objects: Objects, request: TableRequest, own: States, distribution: Distribution = UNKNOWN
) -> tuple[TableResult, str, str]:
    """Return the result, the cluster's CA and the token that reads the table. `own` is this control plane's state."""
    _ensure_namespace(objects)
    for _try in range(_TRIES):
        document, old, drift = objects.send("GET", _PATH), None, ""
        try:
            old = cluster_table.read(document)
        except Error as error:
            drift = str(error)
        new = _next_version(objects, request, old, own, distribution)
        if new == old:
            break
        drift = drift or _difference(old or new, new)
        fields = new.fields()
        cluster_table.read(fields)
        if document:
            written = objects.send("PUT", _PATH, {"metadata": document["metadata"], **fields})
        else:
            written = objects.send("POST", CONFIG_MAPS, {"metadata": {"name": NAME, "labels": LABELS}, **fields})
        if written is not None:
            break
    else:
        raise Error(f"Others keep changing {TITLE}")
    _grant(objects, new.table)

    def answer_to(ca: str, token: str) -> Answer:
        return try_token(Access(objects.api.address, objects.api.port, ca, token), _PATH)

    ca, token = Account(objects, READER).token("", lambda *found: answer_to(*found).status == 401)
    if objects.changed and not objects.check_mode:
        # An apiserver learns of a new token and role a moment later, and a guard that it refuses pauses.
        wait_until_clear(lambda: "refused" * answer_to(ca, token).refused, _PATIENCE)
    drift = drift or "the guards' token or roles for the table are missing or out of date" * objects.changed
    revision = (old.revision if old else 0) if objects.check_mode else new.revision
    only_pods = drift == _OTHER_PODS
    return TableResult(objects.changed, revision, drift, only_pods, _coredns_problem(objects.api, new.table)), ca, token


def _next_version(
    objects: Objects, request: TableRequest, old: StoredTable | None, own: States, distribution: Distribution
) -> StoredTable:
    """Return `old` itself if it says all that this run would."""
    _name, block, seen = own.follower() or ("", None, Following())
    earlier = old.table if old else Table()
    # A control plane that has no guard, or has not been visited yet, has no say in the patterns.
    patterns = list(block.settings.follow_nodes if block else earlier.patterns)
    before = earlier.lines() or (block.lines if block else "")
    balancer = request.load_balancer.splitlines(keepends=True)
    table = Table(
        shared_rows(*request.rows),
        shared_rows(*request.service_rows),
        kept="".join(filter(cluster_table.is_shareable, before.splitlines(keepends=True))),
        load_balancer=request.load_balancer if all(map(cluster_table.is_shareable, balancer)) else None,
        exempt_from_max_loss=list(request.exempt_from_max_loss),
        patterns=patterns,
        run=request.run,
    )
    lines, derived = table.lines(), set(table.rows.text.splitlines(keepends=True))
    table = table._replace(
        kept="".join(line for line in lines.splitlines(keepends=True) if line not in derived),
        removed=cluster_table.with_removed(earlier.removed, earlier.lines() + request.removed, lines),
        **(_coredns(objects.api, request, distribution) if patterns else {}),
    )
    if old and not _difference(old, old._replace(table=table)) and old.revision >= seen.followed_at[0]:
        return old
    if old and request.run < earlier.run <= request.clock and not objects.check_mode:
        raise Error("a run that began later has stored another table, and the guards follow that one")
    if old and request.max_loss:
        exempt, confirm = request.exempt_from_max_loss, "-e etchosts_max_loss=100%"
        cluster_table.refuse_large_loss(earlier.lines(), lines, request.max_loss, exempt, TITLE, confirm)
    followed = old.followed if old and old.position >= seen.followed_at else Followed(seen.followed)
    taken = {word for pair in pairs(entries(lines.encode())) for word in pair}
    shareable = filter(cluster_table.is_shareable, followed.lines.splitlines(keepends=True))
    staying = (line for line in shareable if taken.isdisjoint(line.split()))
    revision = max(request.run, seen.followed_at[0] + 1, old.revision + 1 if old else 0)
    return StoredTable(table, followed.with_lines("".join(staying) if patterns else ""), revision)


def _difference(old: StoredTable, new: StoredTable) -> str:
    """Rows to keep come and go with the Nodes, and count only by the lines that they give."""
    had, has = (pairs(entries((one.table.lines() + (one.table.load_balancer or "")).encode())) for one in (old, new))
    names = sorted({name for name, _address in had ^ has})
    if names:
        return f"{TITLE} differs from the inventory in {listing(names, limit=8)}"

    def rest(table: Table) -> list[object]:
        lists = (table.exempt_from_max_loss, table.patterns)
        return [table.lines(), table.lines(wants_nodes=False), table.load_balancer, table.coredns, *map(list, lists)]

    if rest(old.table) != rest(new.table):
        return f"{TITLE} has other settings than a run would store"
    if list(old.table.coredns_pods) != list(new.table.coredns_pods):
        return _OTHER_PODS
    return f"{TITLE} is older than one that the guards have seen" if old.revision != new.revision else ""


def _coredns(api: Api, request: TableRequest, distribution: Distribution) -> dict[str, Any]:
    """Return the table's fields for the Corefile that the guards are to edit, if there is one."""
    kube_system, wanted = KubeSystem(api), request.coredns
    if not (wanted or (wanted is None and kube_system.config_map(RECORD).document)):
        return {}
    pods = kube_system.pods(*COREDNS_APPS)
    name = kube_system.corefile_of(pods)
    if owner(distribution, kube_system.config_map(name), pods, request.kubespray_inventory):
        return {}
    return {"coredns": name, "coredns_pods": sorted(pod.name for pod in pods)}


def _coredns_problem(api: Api, table: Table) -> str:
    # A Corefile that can't be read at all is reported when the run comes to edit it.
    with contextlib.suppress(Error):
        if (
            table.coredns
            and not server_blocks(KubeSystem(api).config_map(table.coredns).data.get(COREFILE_KEY, "")).reloads
        ):
            return "followed Nodes do not reach CoreDNS, since its server block has no reload"
    return ""


def _grant(objects: Objects, table: Table) -> None:
    objects.grant(_READ)
    rules = [rule("configmaps", ["get", "update"], [table.coredns, RECORD])]
    # An annotation makes kubelet bring the Corefile at once. Through the status, nothing that a pod runs can change.
    rules += [rule("pods/status", ["patch"], list(table.coredns_pods))] if table.coredns_pods else []
    for role, is_wanted in ((_UPDATE, table.patterns), (_UPDATE_DNS._replace(rules=rules), table.coredns)):
        (objects.grant if is_wanted else objects.revoke)(role)


def _namespace(objects: Objects) -> Any:
    return objects.send("GET", f"{_NAMESPACES}/{NAMESPACE}")


def _is_terminating(objects: Objects) -> str:
    return "terminating" if "deletionTimestamp" in (_namespace(objects) or {"metadata": {}})["metadata"] else ""


def _ensure_namespace(objects: Objects) -> None:
    if not objects.check_mode and wait_until_clear(lambda: _is_terminating(objects), 2 * _PATIENCE, interval=0.5):
        raise Error(f"the namespace {NAMESPACE} is still being deleted. See why with kubectl describe namespace")
    objects.ensure(_NAMESPACES, NAMESPACE, {})


def remove_table(objects: Objects) -> None:
    """Each object is deleted by name, since an unwell cluster can take for ever to empty a namespace."""
    objects.revoke(_UPDATE_DNS)
    namespace = _namespace(objects)
    if namespace is None:
        return
    Account(objects, READER).remove()
    for role in (_READ, _UPDATE):
        objects.revoke(role)
    objects.delete(_PATH)
    is_ours = LABELS.items() <= (namespace["metadata"].get("labels") or {}).items()
    if is_ours and not _is_terminating(objects):
        objects.send("DELETE", f"{_NAMESPACES}/{NAMESPACE}")
        wait_until_clear(lambda: _is_terminating(objects), _PATIENCE, interval=0.25)
