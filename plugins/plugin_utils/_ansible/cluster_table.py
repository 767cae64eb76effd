# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Who stores the table in the cluster, and which nodes are then given the token or are checked."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import cycle
from typing import NamedTuple

from ...module_utils._base.records import list_of, to_wire, unpacked
from ...module_utils._guard.cluster_table import Rows, now
from ...module_utils._guard.table_store import TableRequest
from .._report.run import Run
from .._table import rows
from .run_folder import RunFolder

# Set by the first visit that finds a guard which follows the cluster's table, or is to stop doing so.
IN_USE = "table-in-use"
# Each costs a connection to a host that the operator has left out.
MOST_CHECKED = 50


class Job(NamedTuple):
    """What one turn of a task's loop does on the host that it is delegated to."""

    host: str
    # store, audit, remove, token or check.
    step: str


def first_job(folder: RunFolder) -> list[Job]:
    """Return the work on a control plane, if there is any."""
    if not folder.get(IN_USE):
        return []
    run = folder.so_far()
    found = run.guards
    if any(guard.follows_cluster for guard in found.values()):
        step = "store" if run.written else "audit"
    elif run.written and run.plan.covers_all_nodes and not any(guard.needs_table for guard in found.values()):
        # Only once every node has had its say.
        step = "remove" if set(run.written) >= set(run.active) else ""
    else:
        step = ""
    # The table is the cluster's, so a control plane outside the limit may store it, as it has listed the Nodes.
    answered = (folder.get("api") or {}).get("host")
    in_run = [host for host in run.control_planes if host in run.reachable]
    hosts = [host for host in (answered, *in_run) if host in run.logs and host not in run.lost]
    hosts.sort(key=lambda host: host not in found or not found[host].follows_cluster)
    return [Job(host, step) for host in dict.fromkeys(hosts)][:3] if step else []


def request(run: Run, started: int, max_loss: str) -> TableRequest:
    plan, found = run.plan, run.guards
    all_rows = [*plan.hosts, *plan.unlisted_nodes, *plan.services]
    # Such a node has held this run's table against the cluster's last one, and the operator may have confirmed a loss.
    judges = [node for node, guard in found.items() if guard.had_table and node in run.written]
    changes = {run.written[node].changes for node in judges} - {""}
    removed = sorted({f"{address} {name}\n" for one in changes for name, address in unpacked(one)["removed"]})
    return TableRequest(
        Rows(rows.text(all_rows), rows.keeps(all_rows)),
        Rows(rows.text(plan.services), rows.keeps(plan.services)),
        rows.text(plan.load_balancer),
        plan.exempt_from_max_loss,
        run=started,
        clock=now(),
        max_loss=None if judges or not run.written else max_loss,
        removed="".join(removed),
        coredns=plan.coredns,
        kubespray_inventory=plan.kubespray,
    )


def apiserver_addresses(run: Run, port: int) -> tuple[tuple[str, int], ...]:
    """They come from the inventory, so that they are the same in each run, whichever apiservers are up."""
    control_planes = set(run.plan.selection.control_planes or run.control_planes)
    found = (next(iter(row.addresses), "") for row in run.plan.hosts if row.owner in control_planes)
    return tuple((address, port) for address in sorted(found) if address)


def share_out(folder: RunFolder, run: Run, askers: Iterable[str], fingerprint: int, checks: bool) -> None:
    """Note for each of the play's hosts what the next task is to do."""
    found = run.guards
    hosts = [host for host in askers if host in run.reachable]
    lacking = (host for host in hosts if host in found and found[host].follows_cluster and found[host].active)
    jobs = {host: [Job(host, "token")] for host in lacking if found[host].table_token != fingerprint}
    control_planes = set(run.control_planes)
    left_out = sorted(
        (node for node in run.active if node not in run.in_play), key=lambda node: node not in control_planes
    )
    for node, asker in zip(left_out[:MOST_CHECKED] if checks else (), cycle(hosts), strict=False):
        jobs.setdefault(asker, []).append(Job(node, "check"))
    earlier = folder.get("table-jobs") or {}
    for host in hosts:
        earlier.pop(host, None)
    folder.set("table-jobs", {**earlier, **to_wire(jobs)})


def later_jobs(folder: RunFolder) -> dict[str, list[Job]]:
    return {host: list_of(Job)(own) for host, own in (folder.get("table-jobs") or {}).items()}
