# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Decide, from what the visits and the check have found, which apiservers are to be restarted."""

from __future__ import annotations

from ...module_utils._control.records import ClusterInfo
from ...module_utils._distros.detect import ApiserverState
from ...module_utils._visit.records import Stage
from .._report.run import Log, Run


def needs_restart(log: Log) -> bool:
    """Whether the roll has to look at this node. It has if no visit has."""
    visit = log.visit(Stage.REFRESH) or log.visit(Stage.VERIFY)
    if visit is None:
        return True
    if visit.kind is None:
        return False
    return log.apiserver_lacked_names or visit.apiserver_stale or visit.kind.apiserver != ApiserverState.RUNNING


def roll_is_due(run: Run) -> bool:
    """Whether any control plane needs it. All then take part: a killed run may be at work on one that looks current."""
    logs = (run.logs[node] for node in run.reachable)
    return any(needs_restart(log) for log in logs if log.has_apiserver is not False)


def is_misconnected(check: ClusterInfo) -> bool:
    """Whether the apiserver has the right names, and keeps a connection to a wrong kubelet."""
    return any(node.stale_connection for node in check.nodes)
