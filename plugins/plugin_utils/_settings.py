# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The variables that steer a run: those for the whole cluster, and those for one node."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from . import _values as values
from ._text import some
from ._values import Entry, InvalidError, Variables

T = TypeVar("T")

SYSTEM_PATH = "/etc/hosts"
DEFAULT_MARKER = "# {mark} kubehosts cluster nodes"
DEFAULT_CLUSTER_DOMAIN = "cluster.local"
DEFAULT_LOAD_BALANCER = "lb-apiserver.kubernetes.local"
_PERCENTAGE = re.compile(r"(\d+(?:\.\d+)?) ?%?")

Problems = list[tuple[str, str]]  # (host, what is wrong). The host is empty for the inventory as a whole.


@dataclass(frozen=True)
class Service:
    namespace: str
    name: str
    aliases: tuple[str, ...]

    def names(self, cluster_domain: str) -> list[str]:
        short = f"{self.name}.{self.namespace}.svc"
        return list(dict.fromkeys([f"{short}.{cluster_domain}", short, *self.aliases]))


class ClusterSettings:
    """Reads settings that must be the same everywhere, though they are often set on one group only."""

    def __init__(self, hosts: Mapping[str, Variables], overrides: Variables, problems: Problems) -> None:
        self._hosts = hosts
        self._overrides = overrides
        self._problems = problems

    def get(self, variable: str, parse: Callable[[Any], T]) -> T | None:
        found: dict[str, tuple[T, list[str]]] = {}
        for voices in ({"": self._overrides}, self._hosts):
            for host, variables in voices.items():
                try:
                    value = variables.get(variable, parse)
                except InvalidError as error:
                    self._problems.append((host, str(error)))
                    continue
                if value is not None:
                    found.setdefault(repr(value), (value, []))[1].append(host)
            if found:
                break
        if len(found) > 1:
            sides = "; ".join(
                f"{values.quoted(self._hosts[hosts[0]].plain(variable))} on {some(hosts)}"
                for _, hosts in found.values()
            )
            self._problems.append(
                ("", f"{variable} must be the same for the whole cluster, but is {sides}. Set it once.")
            )
        return next((value for value, _ in found.values()), None)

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
        return (address, [name or DEFAULT_LOAD_BALANCER]) if address and name != "" else None


@dataclass(frozen=True)
class NodeOptions:
    """What may differ from node to node. The defaults are the role's."""

    marker: str
    extra_entries: list[Entry]
    on_conflict: str
    max_loss: str
    backup: bool
    cloud_init: str
    override_machine_config: bool
    wants_inventory: bool
    wants_load_balancer: bool

    @classmethod
    def read(cls, variables: Variables, faults: list[InvalidError]) -> NodeOptions:
        """Read every option, and add what is wrong with them to `faults`."""

        def get(variable: str, parse: Callable[[Any], T], default: T) -> T:
            try:
                value = variables.get(variable, parse)
            except InvalidError as error:
                faults.append(error)
                return default
            return default if value is None else value

        return cls(
            marker=get("etchosts_marker", _marker, DEFAULT_MARKER),
            extra_entries=get("etchosts_extra_entries", values.each(values.entry), []),
            on_conflict=get("etchosts_on_conflict", values.one_of("warn", "fail", "remove"), "warn"),
            max_loss=get("etchosts_max_loss", _share, "34%"),
            backup=get("etchosts_backup", values.flag, False),
            cloud_init=get("etchosts_cloud_init", values.one_of("template", "warn"), "template"),
            override_machine_config=get("etchosts_override_machine_config", values.flag, False),
            wants_inventory=get("populate_inventory_to_hosts_file", values.flag, True),
            wants_load_balancer=get("populate_loadbalancer_apiserver_to_hosts_file", values.flag, True),
        )


def hosts_path(variables: Variables) -> str:
    return variables.get("etchosts_path", values.text) or SYSTEM_PATH


def is_system(path: str) -> bool:
    """Pods and resolvers only ever read the real file, so any other path is a scratch file."""
    return os.path.normpath(path).replace("//", "/") == SYSTEM_PATH


def _domain(value: Any) -> str:
    if str(value).lower() == "false":
        return ""
    return values.name(value.strip(".") if isinstance(value, str) else value)


def _marker(value: Any) -> str:
    marker = values.text(value)
    if not marker.startswith("#") or "{mark}" not in marker:
        raise ValueError("must start with # and hold {mark}")
    return marker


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
