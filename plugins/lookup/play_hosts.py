# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The hosts of each play of our playbooks, from what the run has found so far."""

from __future__ import annotations

DOCUMENTATION = r"""
name: play_hosts
short_description: The hosts of a play of this collection's playbooks (internal)
version_added: 1.1.0
author: kubehosts contributors (@kubehosts)
description:
  - Internal, and may change in any release. In your own plays, use P(kubehosts.cluster.nodes#filter) and
    P(kubehosts.cluster.control_planes#filter).
  - Before a run has a plan, as with C(--list-hosts), it goes by the groups.
options:
  _terms:
    description: Whom the play is for. Each is a method of this lookup.
    type: list
    elements: str
    choices:
      [whole_inventory, everyone, nobody, first_control_plane, to_ask, to_visit, to_review, to_restart, after_visits,
       to_check, for_dns, to_sum_up]
    required: true
"""

EXAMPLES = r"""
- name: Roll
  hosts: "{{ lookup('kubehosts.cluster.play_hosts', 'to_restart') }}"
"""

RETURN = r"""
_raw:
  description: A host pattern.
  type: list
  elements: str
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..module_utils._visit.records import Stage
from ..plugin_utils._ansible import private
from ..plugin_utils._ansible.action import NO_PLAN
from ..plugin_utils._ansible.command_line import is_ours
from ..plugin_utils._ansible.ending import hosts_to_fail
from ..plugin_utils._ansible.errands import Errands
from ..plugin_utils._ansible.play_patterns import PlayPatterns, pattern_of
from ..plugin_utils._ansible.project_folder import enter_project
from ..plugin_utils._ansible.restarts import roll_is_due
from ..plugin_utils._ansible.run_folder import RunFolder, Shelf
from ..plugin_utils._ansible.templating import Templated
from ..plugin_utils._report.dns import control_plane_for_dns
from ..plugin_utils._report.finishing import finishing_errands
from ..plugin_utils._report.run import NODE_STAGES, Run
from ..plugin_utils._table import values
from ..plugin_utils._table.groups import NOBODY

_FEWEST_RUNNERS = 10
# Each host of a play passes through its other tasks too.
_MOST_RUNNERS = 50


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[str]:
        (who,) = terms
        self._variables = variables
        if "inventory_hostname" not in variables:
            # Ansible has just started one of our plays, and reads its hosts before anything else.
            enter_project(self._loader)  # type: ignore[arg-type]
        if who in ("whole_inventory", "everyone", "nobody", "first_control_plane"):
            return [getattr(self, f"_{who}")()]
        folder = RunFolder.of_playbook()
        if who == "for_dns":
            return [self._for_dns(folder)]
        if folder is None or folder.get(Shelf.BRIEF) is None:
            return [self._by_groups(who)]
        return [pattern_of(getattr(self, f"_{who}")(folder))]

    @property
    def _patterns(self) -> PlayPatterns:
        variables = Templated(self._variables, self._templar.template)  # type: ignore[union-attr]
        return PlayPatterns(self._variables["groups"], variables)

    def _whole_inventory(self) -> str:
        return "all"

    def _everyone(self) -> str:
        if blind := {"always", "tagged"}.intersection(self._variables.get("ansible_skip_tags", ())):
            raise AnsibleLookupError(
                f"--skip-tags {min(blind)} would skip the tasks that write and report. Drop it, or choose stages with"
                " the tags etchosts, refresh, restart, verify and dns."
            )
        return self._patterns.everyone()

    def _first_control_plane(self) -> str:
        """Return the host that is asked for the cluster's Nodes.

        The plan's task is delegated to it. That task finds out whether it may connect.
        """
        return self._patterns.first_control_plane()

    def _by_groups(self, who: str) -> str:
        if who != "to_sum_up":
            return self._patterns.nodes() if who in ("to_visit", "to_review") else self._patterns.control_planes()
        start = private.command_line().get("start_at_task")
        if start and is_ours(private.command_line()["args"]):
            raise AnsibleLookupError(NO_PLAN)
        return self._everyone()

    def _to_ask(self, folder: RunFolder) -> list[str]:
        runners = Errands(folder).runners()
        if not runners:
            return []
        # The answers may lead to more errands, which the hosts of this play then share.
        return list(dict.fromkeys([*runners, *folder.so_far().reachable[:_FEWEST_RUNNERS]]))

    def _to_visit(self, folder: RunFolder) -> list[str]:
        plan = folder.plan()
        has_work = not plan.is_stopped and not NODE_STAGES.isdisjoint(plan.scope.stages)
        return list(plan.selection.nodes) if has_work else []

    def _to_review(self, folder: RunFolder) -> list[str]:
        return folder.so_far().reachable if folder.get(Shelf.NEWS) else []

    def _after_visits(self, folder: RunFolder) -> list[str]:
        finishers = []
        if folder.may_finish():
            run = folder.so_far()
            finishers = run.reachable[: min(len(finishing_errands(run)), _MOST_RUNNERS)]
        return list(dict.fromkeys([*self._to_restart(folder), *self._to_review(folder), *finishers]))

    def _nobody(self) -> str:
        return NOBODY

    def _to_restart(self, folder: RunFolder) -> list[str]:
        if Stage.RESTART not in folder.brief().scope.stages:
            return []
        run = folder.so_far()
        is_due = roll_is_due(run)
        control_planes = [
            host for host in _control_planes(run) if is_due or self._is_set("rolling_restart_force", host)
        ]
        has_workers = run.plan.restarts_workers or self._variables.get("rolling_restart_workers") not in (None, False)
        workers = [node for node in run.reachable if has_workers and self._is_set("rolling_restart_workers", node)]
        return [*control_planes, *workers]

    def _to_check(self, folder: RunFolder) -> list[str]:
        if {Stage.VERIFY, Stage.DNS}.isdisjoint(folder.brief().scope.stages):
            return []
        # The first runs what runs once, so it should be one whose apiserver has answered.
        run = folder.so_far()
        answered = run.plan.cluster.host
        control_planes = sorted(_control_planes(run), key=lambda host: host != answered)
        # With no control plane in the limit, any node can delegate the work on CoreDNS to that one.
        return control_planes or (run.reachable[:1] if answered and Stage.DNS in run.stages else [])

    def _for_dns(self, folder: RunFolder | None) -> str:
        """Return the host that the work on CoreDNS is delegated to."""
        host = str(self._variables["inventory_hostname"])
        if folder is None:
            return host
        run = folder.so_far()
        return control_plane_for_dns(run, host, run.plan.cluster.host)

    def _to_sum_up(self, folder: RunFolder) -> list[str]:
        scope = folder.plan().scope
        return [*hosts_to_fail(folder)] or [next(host for host in scope.hosts if host not in scope.failed_before)]

    def _is_set(self, flag: str, host: str) -> bool:
        """Whether the flag is true for the host or for the play.

        The play's own variables are what an import of the playbook sets.
        """
        layers: list[Mapping[str, Any]] = [self._variables["hostvars"][host], self._variables]
        with suppress(values.InvalidError):  # The host's task reports that.
            return any(values.Variables(layer).get(flag, values.flag) for layer in layers)
        return True


def _control_planes(run: Run) -> list[str]:
    selection = run.plan.selection
    reachable = set(run.reachable)
    if selection.control_planes or selection.control_planes_chosen:
        return [host for host in run.control_planes if host in reachable]
    # No group says. Without a visit, the module finds out.
    return [node for node in run.reachable if run.logs[node].has_apiserver or not run.logs[node].was_visited]
