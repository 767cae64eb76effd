# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Store the table in the cluster through a control plane, give a guard the token that reads it, or check a node."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from typing import ClassVar

from ..module_utils._base.errors import Error
from ..module_utils._base.finding import Finding
from ..module_utils._base.records import from_wire, packed, to_wire
from ..module_utils._guard.state import Access
from ..module_utils._guard.table_store import TableResult, unsealed
from ..plugin_utils._ansible import cluster_table, guard
from ..plugin_utils._ansible.action import Action, Result, failed, nothing_to_do
from ..plugin_utils._ansible.cluster_table import Job
from ..plugin_utils._report.run import Run, Shared, TaskResult
from ..plugin_utils._table.plan import ROLE
from ..plugin_utils._table.settings import node_options

# A guard that the API keeps refusing waits for up to half a minute.
_TOKEN_SECONDS = 45
_CHECK_SECONDS = 10


class ActionModule(Action):
    ARGUMENTS: ClassVar[Mapping[str, Mapping[str, object]]] = {"job": {"type": "dict", "required": True}}

    def act(self) -> Result:
        job = from_wire(Job, self.arguments["job"])
        if job.step in ("token", "check"):
            return self._on_node(job)
        # Under the free strategy, every host comes here.
        with self.folder.locked("table"):
            run = self.folder.so_far()
            done = self.folder.get("table-done") or {}
            # A later batch with a control plane may bring other patterns of Nodes to follow.
            visited = [host for host in run.control_planes if run.logs[host].was_visited] if job.step == "store" else []
            result = nothing_to_do("Another control plane has done this.")
            if done.get(job.step) != visited:
                result = self._on_control_plane(job, run)
                if "changed" in result:
                    self.folder.set("table-done", {job.step: visited})
            if job.step == "store" and (token := self.folder.get("table-token")):
                fingerprint = Access("", 0, token[0], token[1], token[2]).fingerprint()
                checks = run.playbook == "scale" and not self.check_mode
                cluster_table.share_out(self.folder, run, self.hosts_served, fingerprint, checks)
            return result

    def _on_control_plane(self, job: Job, run: Run) -> Result:
        if job.step == "store" and any(lost.kind == "loss_guard" for lost in run.lost.values()):
            return self._told(job, Shared(job.step, problem="a node has refused it for the limit etchosts_max_loss"))
        own = self.view.own_variables(run_time_group=False)
        kubeconfig = self.view.host_variables(job.host).plain("etchosts_kubeconfig")
        request = cluster_table.request(run, guard.run_started(self.folder), node_options(own, []).desired.max_loss)
        key = secrets.token_hex(32)
        arguments = {
            "step": "remove" if job.step == "remove" else "store",
            "kubeconfig": kubeconfig or own.plain("etchosts_kubeconfig"),
            "request": packed({**to_wire(request), "audit": job.step == "audit", "key": key}),
        }
        try:
            returned = self.module("kubehosts.cluster.cluster_table", arguments)
        except Error as error:
            return self._told(job, Shared(job.step, problem=str(error)))
        if job.step == "remove":
            return self._told(job, Shared(job.step, returned["changed"]))
        table = from_wire(TableResult, returned["table"])
        if job.step == "store":
            servers = cluster_table.apiserver_addresses(run, returned["port"])
            self.folder.set("table-token", [*unsealed(returned["sealed"], key), servers])
            self.folder.set("table-revision", table.revision)
        findings = []
        if table.coredns_problem:
            findings.append(
                Finding("suspect_setting", f"{table.coredns_problem}.", "add the line reload to the Corefile")
            )
        if table.only_pods_differ and job.step == "audit":
            findings.append(Finding("guard_outdated", f"{table.drift}."))
        drift = "" if table.only_pods_differ else table.drift
        return self._told(job, Shared(job.step, table.changed and job.step == "store", table.revision, drift), findings)

    def _on_node(self, job: Job) -> Result:
        if self.check_mode:
            return self._told(job, Shared(job.step, changed=True))
        gives_token = job.step == "token"
        request = {
            "token": self.folder.get("table-token") if gives_token else None,
            "revision": self.folder.get("table-revision"),
            "patience": _TOKEN_SECONDS if gives_token else _CHECK_SECONDS,
        }
        try:
            returned = self.module("kubehosts.cluster.cluster_table", {"step": "follow", "request": packed(request)})
        except Error as error:
            step = "unreachable" if error.kind == "unreachable" and not gives_token else job.step
            return self._told(job, Shared(step, problem=str(error)))
        return self._told(job, Shared(job.step, returned["changed"], request["revision"], problem=returned["problem"]))

    def _told(self, job: Job, shared: Shared, findings: Sequence[Finding] = ()) -> Result:
        self.folder.add(job.host, TaskResult((), shared=shared, findings=findings))
        if not shared.problem:
            return {"changed": shared.changed}
        # In a role, a failure would take the task's own host out of the user's play.
        is_fault = shared.step != "unreachable" and self.folder.brief().scope.playbook != ROLE
        return failed(shared.problem) if is_fault else nothing_to_do(shared.problem)
