# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What is left to do after the visits: look at the nodes again, check those outside the limit, and clean up."""

from __future__ import annotations

from typing import NamedTuple

from .._table.plan import Playbook
from .overlap import due_a_second_look
from .run import Purpose, Run

# Each costs a connection to a host that the operator has left out.
MOST_CHECKED = 50


class Due(NamedTuple):
    host: str
    purpose: Purpose
    request: dict[str, object]


def finishing_errands(run: Run) -> list[Due]:
    second_looks = [
        Due(node, Purpose.SECOND_LOOK, {"checksum": run.written[node].block_checksum})
        for node in due_a_second_look(run)
    ]
    return [*second_looks, *_errands_for_the_stored_table(run)]


def _errands_for_the_stored_table(run: Run) -> list[Due]:
    api_host = run.plan.cluster.host
    if not (api_host and run.written):
        return []
    errands = [Due(node, Purpose.FOLLOWER, {"revision": run.plan.revision}) for node in _followers_to_check(run)]
    if table_is_over(run):
        errands.append(Due(api_host, Purpose.REMOVE_TABLE, {"remove": "table"}))
    elif run.plan.cluster.has_old_reader and run.has_written_all and not needs_old_reader(run):
        errands.append(Due(api_host, Purpose.REMOVE_READER, {"remove": "reader"}))
    return errands


def table_is_over(run: Run) -> bool:
    """Whether the run has told every node to stop following the cluster's table."""
    guards = run.guards.values()
    if run.plan.decision.is_shared or not run.has_written_all or any(guard.needs_table for guard in guards):
        return False
    was_followed = run.plan.cluster.has_table or any(guard.followed_cluster for guard in guards)
    return was_followed or run.playbook is Playbook.UNINSTALL


def needs_old_reader(run: Run) -> list[str]:
    """Return the nodes whose guard may be of release 2.0, and so may still read the table with its token."""
    return [*run.plan.selection.known_down, *run.plan.cluster.token_holders]


def _followers_to_check(run: Run) -> list[str]:
    if run.playbook is not Playbook.SCALE or run.check_mode or not run.has_stored:
        return []
    control_planes = set(run.control_planes)
    left_out = [node for node in run.active if node not in run.in_play and node not in run.lost]
    return sorted(left_out, key=lambda node: node not in control_planes)[:MOST_CHECKED]
