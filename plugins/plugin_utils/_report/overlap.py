# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Notice a run that overlaps this one, where no stored table puts the two in order.

A run that has changed names looks at all its nodes once more after its last write. Of two such runs, the one that
writes last therefore sees every block as it stays, and passes only if all are its own.
"""

from __future__ import annotations

from ...module_utils._base.finding import Finding
from .._table.plan import Playbook
from .run import Run

OVERWRITTEN = Finding(
    "overtaken",
    "its block has changed since this run wrote it. Another run may be under way, with another inventory.",
)


def due_a_second_look(run: Run) -> list[str]:
    """Return the nodes to look at. Scratch files are no part of a cluster, and one node can't differ from itself."""
    if run.playbook is not Playbook.SCALE or run.check_mode:
        return []
    nodes = [node for node in run.reachable if node in run.written and run.logs[node].has_apiserver is not None]
    has_changed_names = any(run.written[node].changes for node in nodes)
    all_follow = all(node in run.guards and run.guards[node].follows_cluster for node in nodes)
    if len(nodes) < 2 or not has_changed_names or (run.has_stored and all_follow):
        return []
    return nodes
