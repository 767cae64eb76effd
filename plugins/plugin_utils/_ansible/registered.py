# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read what other hosts' tasks have registered."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ...module_utils._base.finding import Finding
from .._report.results import Log, TaskResult
from .._report.run import Run
from .._table.plan import Plan

PLAN, NODE, GATHERED = "__kubehosts_plan", "__kubehosts_node", "__kubehosts_gathered"


def logs(hostvars: Mapping[str, Any], hosts: Iterable[str], run: str) -> dict[str, Log]:
    return {str(host): _log(hostvars[host].get(NODE) or {}, run) for host in hosts}


def run_so_far(hostvars: Mapping[str, Any], plan: Plan, check_mode: bool = False) -> Run:
    in_play = set(plan.scope.hosts)
    return Run(plan, logs(hostvars, filter(in_play.__contains__, plan.selection.nodes), plan.scope.run), check_mode)


def _log(registered: Mapping[str, Any], run: str) -> Log:
    if "log" in registered:
        return Log.read(registered["log"], run)
    if registered.get("failed") or registered.get("unreachable"):
        # Ansible failed the task before our action could run.
        return Log([TaskResult(run, (), Finding("failed", " ".join(str(registered.get("msg")).split())))])
    return Log()
