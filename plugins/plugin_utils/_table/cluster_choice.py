# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which part of the inventory is this run's cluster, by the setting etchosts_cluster."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ...module_utils._base.errors import some
from ...module_utils._base.finding import Finding
from . import values
from .groups import Groups
from .host_patterns import HostPatterns
from .settings import invalid
from .values import InvalidError, Variables

SETTING = "etchosts_cluster"


class ChosenCluster(NamedTuple):
    # Empty if the cluster is the whole inventory.
    pattern: str = ""
    # None for the whole inventory. With errors it is empty, so that nobody is contacted.
    hosts: Collection[str] | None = None
    errors: Sequence[Finding] = ()

    def narrow(self, groups: Groups) -> Groups:
        """Return the groups as they would be in an inventory of this cluster alone."""
        if self.hosts is None:
            return groups
        narrowed = {}
        for name, hosts in groups.items():
            remaining = [host for host in hosts if host in self.hosts]
            # Even an empty group says something: kube_control_plane marks an inventory as Kubespray's.
            if remaining or not hosts or name == "all":
                narrowed[name] = remaining
        return narrowed


def choose_cluster(
    patterns: HostPatterns, overrides: Variables, hosts: Mapping[str, Variables], hosts_in_run: Collection[str]
) -> ChosenCluster:
    """Return the cluster that the play names, or else the one that the hosts' variables name.

    Each cluster's group may name itself. The run's hosts, which a limit or the play selects, then decide between them.
    """
    errors: list[Finding] = []
    setters = _setters({"": overrides}, errors) or _setters(hosts, errors)
    candidates = [_cluster_of(terms, patterns) for terms in setters]
    if len(candidates) > 1:
        candidates = _holding_the_run(candidates, hosts_in_run)
        if len(candidates) != 1:
            errors.append(_undecided(setters))
    if errors:
        return ChosenCluster(hosts=(), errors=errors)
    return candidates[0] if candidates else ChosenCluster()


def _setters(hosts: Mapping[str, Variables], errors: list[Finding]) -> dict[tuple[str, ...], list[str]]:
    """Return each value of the setting, with the hosts that have it. Add the unusable ones to `errors`."""
    setters: dict[tuple[str, ...], list[str]] = {}
    for host, variables in hosts.items():
        try:
            if terms := variables.get(SETTING, values.words):
                setters.setdefault(tuple(terms), []).append(host)
            elif variables.is_blank(SETTING):
                # As from `-e etchosts_cluster=$CLUSTER`, where the shell's variable is not set.
                errors.append(invalid(f"{SETTING} is empty. Name a cluster's hosts, or say `all`.", host))
        except InvalidError as error:
            errors.append(invalid(error, host))
    return setters


def _cluster_of(terms: Sequence[str], patterns: HostPatterns) -> ChosenCluster:
    pattern = ",".join(terms)
    if pattern == "all":
        return ChosenCluster()
    match = patterns.match(terms)
    if match.unknown_terms:
        # A warning would not do: `all:!prd` would take production in.
        unknown = some([values.quoted(term.name) for term in match.unknown_terms])
        problem = f"names {unknown}, which matches no host or group of the inventory"
    elif not match.hosts:
        problem = f"is {values.quoted(pattern)}, which matches no host"
    else:
        return ChosenCluster(pattern, match.hosts)
    return ChosenCluster(pattern, (), [invalid(f"{SETTING} {problem}. Fix the pattern.")])


def _holding_the_run(clusters: Sequence[ChosenCluster], hosts_in_run: Collection[str]) -> list[ChosenCluster]:
    """Return the clusters that have all of the run's hosts. A host that is in none, such as localhost, has no say."""
    in_run = set(hosts_in_run)
    shares = [in_run if cluster.hosts is None else in_run.intersection(cluster.hosts) for cluster in clusters]
    in_any = set().union(*shares)
    return [cluster for cluster, share in zip(clusters, shares, strict=True) if share == in_any]


def _undecided(setters: Mapping[tuple[str, ...], Sequence[str]]) -> Finding:
    sides = "; ".join(f"{values.quoted(','.join(terms))} on {some(hosts)}" for terms, hosts in setters.items())
    return invalid(f"a run serves one cluster, but {SETTING} is {sides}. Choose one with --limit or -e {SETTING}=...")
