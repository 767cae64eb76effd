# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps that run on a node. Each makes its module runs, and leaves a record for the report."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

from . import _table as table
from . import _values as values
from ._plan_steps import settled
from ._settings import NodeOptions, hosts_path, is_system
from ._step import ROLE, Result, Step, StepError, passed_on, skipped
from ._summary import inventory_errors
from ._text import some
from ._values import InvalidError

DEFAULT_TIMEOUT = 120
DEFAULT_PAUSE = 5


class Node:
    """One node during one step."""

    def __init__(self, step: Step, common: dict[str, Any], sheet: dict[str, Any]) -> None:
        self.step, self.run, self.host = step, step.run, step.host
        self.common, self.sheet = common, sheet
        self.variables = step.view.own_variables(common["run_time_group"])
        self.path = hosts_path(self.variables)
        self.is_real = is_system(self.path)

    def expected_digest(self) -> str | None:
        """Return what the file would say by now, in a dry run that would have written it."""
        record = self.run.get("write", self.host)
        return record and record["digest"]  # type: ignore[no-any-return]

    def restart_arguments(self) -> dict[str, Any]:
        return {
            "force": bool(self.variables.get("rolling_restart_force", values.flag)),
            "timeout": self.variables.get("rolling_restart_timeout", values.seconds) or DEFAULT_TIMEOUT,
            "kubelet_unit": self.variables.get("rolling_restart_kubelet_unit", values.text),
            "expect": self.expected_digest(),
        }

    def kubeconfig(self) -> str | None:
        return self.variables.get("etchosts_kubeconfig", values.text)


Outcome = tuple[Result, dict[str, Any]]  # The task's result, and the record.
NOT_A_REAL_FILE: Outcome = (skipped("etchosts_path is not /etc/hosts, so no pod or service reads it."), {})


def on_node(work: Callable[[Node], Outcome]) -> Callable[[Step], Result]:
    """Make a step that connects only to a node that should be contacted, and records whatever comes of it."""

    @wraps(work)
    def run_step(step: Step) -> Result:
        run, common = step.run, settled(step)
        if not common["valid"]:
            return _refuse(step, common["playbook"])
        run.begin(work.__name__)
        sheet = run.sheet(step.host)
        if sheet is None or sheet["known_down"]:
            return skipped("It is listed in etchosts_known_down." if sheet else "It is not a node, or is excluded.")
        if lost := run.get("lost", step.host):
            return (
                StepError(*lost).result() if common["playbook"] == ROLE else skipped("It was lost earlier in the run.")
            )
        try:
            if run.get("run", "stopped"):
                return _stopped(step, common["playbook"])
            result, record = work(Node(step, common, sheet))
        except (StepError, InvalidError) as error:
            failure = error if isinstance(error, StepError) else StepError("failed", str(error))
            run.put("lost", step.host, [failure.kind, failure.detail])
            return failure.result()
        run.put(work.__name__, step.host, record)
        return result

    return run_step


def _refuse(step: Step, playbook: str) -> Result:
    if playbook != ROLE:
        return skipped("The inventory has errors, which the summary lists.")
    if not step.run.claim("inventory errors"):
        return {"failed": True, "msg": "The inventory has errors, which another host's failure lists."}
    return {"failed": True, "msg": "\n".join(inventory_errors(step.run.plan().errors))}


def _stopped(step: Step, playbook: str) -> Result:
    message = f"The run stopped at {step.run.get('run', 'stopped')}, where a restart failed."
    return {"failed": True, "msg": message} if playbook == ROLE else skipped(message)


@on_node
def write(node: Node) -> Outcome:
    return _hosts_file(node, read_only=False)


@on_node
def refresh(node: Node) -> Outcome:
    # The apiserver's copy stays stale for now, since that is how `restart` knows to restart it.
    return _pods(node, "skip" if node.sheet["control_plane"] else "include")


@on_node
def refresh_apiserver(node: Node) -> Outcome:
    if (node.run.get("restart", node.host) or {}).get("outcome") in ("restarted", "current", "absent"):
        return skipped("The apiserver needs nothing more."), {}
    return _pods(node, "only")


@on_node
def restart(node: Node) -> Outcome:
    if not node.is_real:
        return NOT_A_REAL_FILE
    if not node.sheet["control_plane"]:
        return skipped("It is not a control plane."), {}
    # One at a time even under a strategy that ignores `throttle`.
    with node.run.lock("roll"):
        if node.run.get("run", "stopped"):
            return _stopped(node.step, node.common["playbook"]), {}
        peers, hold = _peers(node)
        pause = node.variables.get("rolling_restart_pause", values.seconds)
        # Before the first restart too: another run, or a killed one, may just have ended its own.
        settle = DEFAULT_PAUSE if pause is None else pause
        arguments = {"peers": peers, "hold": hold, "settle": settle, "kubeconfig": node.kubeconfig()}
        result = _restart(node, "kubehosts.cluster.control_plane_restart", arguments)
    return passed_on(result), {key: result.get(key) for key in ("outcome", "reason", "downtime")}


@on_node
def restart_worker(node: Node) -> Outcome:
    if node.sheet["control_plane"] or not node.variables.get("rolling_restart_workers", values.flag):
        return skipped("rolling_restart_workers does not apply to it."), {}
    node.variables.get("rolling_restart_batch", values.number)  # Only checked here: the task's `throttle` applies it.
    if not node.is_real:
        return NOT_A_REAL_FILE
    result = _restart(node, "kubehosts.cluster.kubelet_restart", {})
    return passed_on(result), {"outcome": result["outcome"]}


@on_node
def verify(node: Node) -> Outcome:
    """Look at whatever no earlier stage of this run has looked at, and ask the API. This is all of an audit."""
    record: dict[str, Any] = {"real": node.is_real}
    result: Result = {}
    if not node.run.has("write"):
        result, record["file"] = _hosts_file(node, read_only=True)
    if node.is_real and not node.run.has("refresh"):
        record |= _pods(node, "include", read_only=True)[1]
    if node.is_real and node.sheet["control_plane"]:
        arguments = {"kubelets": True, "kubeconfig": node.kubeconfig()}
        info = node.step.module("kubehosts.cluster.apiserver_info", arguments, read_only=True)
        record["api"] = {key: info.get(key) for key in ("available", "present", "reason", "address_types", "nodes")}
    return {**result, "changed": False}, record


def _hosts_file(node: Node, *, read_only: bool) -> Outcome:
    faults: list[InvalidError] = []
    options, common = NodeOptions.read(node.variables, faults), node.common
    if common["playbook"] == "uninstall":
        arguments: dict[str, Any] = {"state": "absent"}
        faults = [fault for fault in faults if str(fault).startswith("etchosts_marker")]
    else:
        extra = table.entry_rows("etchosts_extra_entries", options.extra_entries)
        balancer = common["load_balancer"] if options.wants_load_balancer else ""
        arguments = {
            "table": common["table" if options.wants_inventory else "services"],
            "extra": balancer + table.text(extra),
            "released": common["released"],
            "own_names": node.sheet["names"] if options.wants_inventory else [],
            "own_address": node.sheet["guessed_address"],
        }
        if extra and common["extra_entries_unchecked"]:
            faults += map(InvalidError, table.contradictions(extra, table.by_name(node.run.plan().hosts)))
    if faults:
        raise InvalidError(" ".join(map(str, faults)))
    arguments |= {
        "path": node.path,
        "marker": options.marker,
        "on_conflict": options.on_conflict,
        "max_loss": options.max_loss,
        "backup": options.backup,
        "cloud_init": options.cloud_init,
        "override_machine_config": options.override_machine_config,
        "system": node.is_real,
        "audit": read_only,
    }
    result = node.step.module("kubehosts.cluster.etchosts_node", arguments, read_only=read_only)
    record = {key: result.get(key) for key in ("changed", "digest", "findings")}
    record |= {key: node.run.share(result[key]) for key in ("changes", "unresolved") if result.get(key)}
    return passed_on(result), {**record, "entries_off": not options.wants_inventory}


def _pods(node: Node, apiserver: str, *, read_only: bool = False) -> Outcome:
    if not node.is_real:
        return NOT_A_REAL_FILE
    arguments = {"apiserver": apiserver, "expect": node.expected_digest()}
    result = node.step.module("kubehosts.cluster.pod_hosts", arguments, read_only=read_only)
    return passed_on(result), {"pods": [pod for pod in result["pods"] if pod["state"] != "current"]}


def _peers(node: Node) -> tuple[list[dict[str, str]], str | None]:
    """Return the other control planes, and the reason not to restart this one if the controller knows of any."""
    plan = node.run.plan()
    addresses = {row.owner: next(iter(row.addresses)) for row in plan.hosts if row.addresses}
    others = [host for host in plan.selection.control_planes if host != node.host]
    doubts = {
        "is listed in etchosts_known_down": [host for host in others if host in plan.selection.known_down],
        "was unreachable or failed in this run": [host for host in others if node.run.get("lost", host)],
        "has no known address": [host for host in others if host not in addresses],
    }
    hold = next((f"control plane {some(hosts)} {doubt}" for doubt, hosts in doubts.items() if hosts), None)
    return [{"name": host, "address": addresses[host]} for host in others if host in addresses], hold


def _restart(node: Node, module: str, arguments: dict[str, Any]) -> Result:
    try:
        return node.step.module(module, arguments | node.restart_arguments())
    except StepError as error:
        # Recorded here, while the roll's lock is held, so that the next control plane sees it.
        failure = error if error.kind == "unreachable" else StepError("restart_failed", error.detail)
        node.run.put("lost", node.host, [failure.kind, failure.detail])
        if failure.kind == "restart_failed":
            node.run.put("run", "stopped", node.host)
        raise failure from None
