# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The variables that steer a run: those for the whole cluster, and those for one node."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from ...module_utils._base.errors import Error, some
from ...module_utils._base.finding import Finding
from ...module_utils._base.yaml import parse_boolean
from ...module_utils._hosts.claims import compile_patterns
from ...module_utils._hosts.defaults import SYSTEM_PATH
from ...module_utils._hosts.syntax import Entry
from ...module_utils._nodefile.records import Desired
from . import values
from .values import InvalidError, Variables

T = TypeVar("T")

DEFAULT_CLUSTER_DOMAIN = "cluster.local"
DEFAULT_LOAD_BALANCER = "lb-apiserver.kubernetes.local"
_PERCENTAGE = re.compile(r"(\d+(?:\.\d+)?) ?%?")

# Those that decide what the table is.
TABLE_SETTINGS = (
    *("etchosts_hosts", "etchosts_exclude", "etchosts_known_down", "etchosts_domain", "etchosts_services"),
    *("etchosts_cluster", "etchosts_service_domain", "dns_domain", "cluster_name"),
    *("loadbalancer_apiserver", "apiserver_loadbalancer_domain_name"),
)


def invalid(detail: object, host: str = "") -> Finding:
    return Finding("invalid_inventory", str(detail), host=host)


class Service(NamedTuple):
    namespace: str
    name: str
    aliases: tuple[str, ...]

    def names(self, cluster_domain: str) -> list[str]:
        short = f"{self.name}.{self.namespace}.svc"
        return list(dict.fromkeys([f"{short}.{cluster_domain}", short, *self.aliases]))


class ClusterSettings:
    """Reads settings that must be the same everywhere, though they are often set on one group only."""

    def __init__(self, hosts: Mapping[str, Variables], overrides: Variables, findings: list[Finding]) -> None:
        self._hosts = hosts
        self._overrides = overrides
        self._findings = findings

    def get(self, variable: str, parse: Callable[[Any], T]) -> T | None:
        opinions: dict[str, tuple[T, list[str]]] = {}
        for voices in ({"": self._overrides}, self._hosts):
            for host, variables in voices.items():
                if variable not in variables.names:
                    continue
                try:
                    value = variables.get(variable, parse)
                except InvalidError as error:
                    self._findings.append(invalid(error, host))
                    continue
                if value is not None:
                    _value, its_hosts = opinions.setdefault(repr(value), (value, []))
                    its_hosts.append(host)
            if opinions:
                break
        if len(opinions) > 1:
            sides = "; ".join(
                f"{values.quoted(self._hosts[hosts[0]].plain(variable))} on {some(hosts)}"
                for _value, hosts in opinions.values()
            )
            self._findings.append(
                invalid(f"{variable} must be the same for the whole cluster, but is {sides}. Set it once.")
            )
        return next((value for value, _hosts in opinions.values()), None)

    def kubernetes_domain(self, kubespray: bool) -> str | None:
        domain = self.get("dns_domain", _domain)
        if domain is None and kubespray:
            return self.get("cluster_name", _domain) or DEFAULT_CLUSTER_DOMAIN
        return domain

    def node_domain(self, kubespray: bool) -> str:
        domain = self.get("etchosts_domain", _domain)
        return (self.kubernetes_domain(kubespray) or "") if domain is None else domain

    def service_domain(self, kubespray: bool) -> str:
        return (
            self.get("etchosts_service_domain", _domain) or self.kubernetes_domain(kubespray) or DEFAULT_CLUSTER_DOMAIN
        )

    def services(self) -> list[Service]:
        return self.get("etchosts_services", values.each(_service)) or []

    def load_balancer(self) -> Entry | None:
        address = self.get("loadbalancer_apiserver", _load_balancer_address)
        name = self.get("apiserver_loadbalancer_domain_name", _load_balancer_name) if address else ""
        return Entry(address, (name or DEFAULT_LOAD_BALANCER,)) if address and name != "" else None


class NodeOptions(NamedTuple):
    """What may differ from node to node."""

    # The policies. The table travels apart from them, and the node's `visit.main` joins the two.
    desired: Desired
    extra_entries: Sequence[Entry] = ()
    wants_inventory: bool = True
    wants_load_balancer: bool = True


def node_options(variables: Variables, faults: list[InvalidError]) -> NodeOptions:
    """Read every option, and add what is wrong with them to `faults`."""

    def given(**fields: tuple[str, Callable[[Any], object]]) -> dict[str, Any]:
        parsed = {}
        for field, (variable, parse) in fields.items():
            try:
                parsed[field] = variables.get(variable, parse) if variable in variables.names else None
            except InvalidError as error:
                faults.append(error)
        return {field: value for field, value in parsed.items() if value is not None}

    policies = given(
        marker=("etchosts_marker", values.marker),
        adopt=("etchosts_adopt", values.markers),
        on_conflict=("etchosts_on_conflict", values.one_of("warn", "fail", "remove")),
        on_own_loopback=("etchosts_on_own_loopback", values.one_of("keep", "remove")),
        max_loss=("etchosts_max_loss", _share),
        backup=("etchosts_backup", values.flag),
        cloud_init=("etchosts_cloud_init", values.one_of("template", "warn")),
        override_machine_config=("etchosts_override_machine_config", values.flag),
        kubeconfig=("etchosts_kubeconfig", values.path),
        guard=("etchosts_guard", values.flag),
        follow_nodes=("etchosts_follow_nodes", _node_patterns),
        follow_cluster=("etchosts_follow_cluster", values.flag),
        guard_metrics=("etchosts_guard_metrics", _metrics_folder),
    )
    if variables.is_empty_list("etchosts_follow_nodes"):
        policies["follow_nodes"] = []
    content = given(
        extra_entries=("etchosts_extra_entries", values.each(values.entry)),
        wants_inventory=("populate_inventory_to_hosts_file", values.flag),
        wants_load_balancer=("populate_loadbalancer_apiserver_to_hosts_file", values.flag),
    )
    return NodeOptions(Desired(**policies), **content)


def restarts_are_enabled(variables: Variables) -> bool:
    return variables.get("rolling_restart_enabled", values.flag) is not False


def restart_pause(variables: Variables) -> int:
    """Return the seconds in which the load balancers readmit an apiserver that is ready again."""
    given = variables.get("rolling_restart_pause", values.seconds)
    if given is not None:
        return given
    on_each_node = variables.get("loadbalancer_apiserver_localhost", values.flag)
    if on_each_node is None:
        on_each_node = "loadbalancer_apiserver" not in variables.names
    # Kubespray's HAProxy wants two good checks, 15 s apart.
    return 35 if on_each_node and variables.get("loadbalancer_apiserver_type", values.text) == "haproxy" else 5


def misspelt(names: Iterable[str], known: Collection[str]) -> Iterator[Finding]:
    """Warn of variables that look like ours and are not. Other software has rolling restarts too."""
    for name in sorted(name for name in names if name.lower().startswith(("etc", "rolling")) and name not in known):
        cutoff = 0 if name.lower().startswith("etchosts_") else 0.9
        for nearest in difflib.get_close_matches(name.lower(), known, 1, cutoff):
            yield Finding("suspect_setting", f"{name} is no variable of this collection. The nearest is {nearest}.")


def hosts_path(variables: Variables) -> str:
    return variables.get("etchosts_path", values.path) or SYSTEM_PATH


def is_system(path: str) -> bool:
    """Pods and resolvers only ever read the real file, so any other path is a scratch file."""
    return os.path.normpath(path).replace("//", "/") == SYSTEM_PATH


def _domain(value: Any) -> str:
    # INI leaves these as text.
    if parse_boolean(value) is False or str(value).lower() in ("none", "null"):
        return ""
    if parse_boolean(value):
        raise ValueError("is not a domain (give its name, or false for none)")
    return values.name(value.strip(".") if isinstance(value, str) else value)


def _node_patterns(value: Any) -> list[str]:
    return [] if parse_boolean(value) is False else values.each(_node_pattern)(value)


def _node_pattern(value: Any) -> str:
    try:
        compile_patterns([values.text(value)], "")
    except Error:
        raise ValueError("is no pattern of Node names, such as worker-*") from None
    return values.text(value).lower()


def _metrics_folder(value: Any) -> str:
    # It becomes a word of the guard's unit.
    if not (parse_boolean(value) is False or re.fullmatch(r"(/[A-Za-z0-9_.@+-]+)+/?", str(value))):
        raise ValueError("is neither false nor an absolute path of letters, digits and _.@+-")
    return "" if parse_boolean(value) is False else os.path.normpath(value)


def _share(value: Any) -> str:
    match = _PERCENTAGE.fullmatch(str(value))
    if not match or float(match[1]) > 100:
        raise ValueError("is not a percentage from 0% to 100%")
    if 0 < float(match[1]) < 1 and "%" not in str(value):
        raise ValueError("could be a fraction or a percentage (write it with a % sign)")
    return f"{match[1]}%"


def _label(value: Any) -> str:
    label = str(value).lower()
    if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", label):
        raise ValueError("is not a Kubernetes name")
    return label


def _service(value: Any) -> Service:
    value = values.record(value, ("namespace", "name"), ("names",))
    aliases = tuple(values.field(value, "names", values.names))
    return Service(values.field(value, "namespace", _label), values.field(value, "name", _label), aliases)


def _load_balancer_address(value: Any) -> str | None:
    if not isinstance(value, dict):
        raise ValueError("is not a mapping with an address")
    address = value.get("address")
    if not address:
        return None
    if not values.looks_like_address(address) and re.fullmatch(r"[\w.-]+", str(address)):
        return ""  # Cloud load balancers go by a DNS name, which needs no line.
    return values.field(value, "address", values.host_address)


def _load_balancer_name(value: Any) -> str:
    return "" if str(value).lower() == "localhost" or values.looks_like_address(value) else values.name(value)
