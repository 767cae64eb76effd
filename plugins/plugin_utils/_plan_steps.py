# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps that make the plan: derive it, and ask the cluster for what the inventory lacks."""

from __future__ import annotations

import gc
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

from ._findings import Finding
from ._plan import Answers, Plan, make_plan
from ._settings import hosts_path, is_system
from ._step import ROLE, Result, Step, StepError, skipped
from ._values import InvalidError, Variables

Job = dict[str, str]

# Ansible's names for sets of facts.
ADDRESS_AND_NAME = "!all,!min,network,platform"
ANY_FACT = "all"
SERVICES = "services"


def plan(step: Step) -> Result:
    """Derive the table once, and hand out the questions that are still open."""
    run = step.run
    with run.lock("plan"):
        if not run.get("run", "scope"):
            _draft(step)
    jobs = [] if run.get("run", "common") else run.get("run", "jobs")
    # Without lockstep, no host can count on another's share being done before it writes.
    shares = share_out(jobs, list(step.task_vars["ansible_play_batch"])) if step.lockstep else {}
    return {"changed": False, "run": run.folder.name, "shares": shares, "jobs": [] if step.lockstep else jobs}


def gather(step: Step) -> Result:
    """Do one job, on the host that the task is delegated to. A host that does not answer fails nothing here."""
    host, want = step.arguments["job"]["host"], step.arguments["job"]["want"]
    with step.run.lock(f"gather {host}"):
        try:
            return _read_services(step) if want == SERVICES else _read_facts(step, host, want)
        except StepError as error:
            if want != SERVICES:
                step.run.put("lost", host, [error.kind, error.detail])
            return skipped(error.detail)


def settled(step: Step) -> dict[str, Any]:
    """Return the part of the final plan that all nodes share. The first caller after `gather` derives it."""
    run = step.run
    common = run.get("run", "common")
    if common is None:
        with run.lock("plan"):
            if not run.get("run", "scope"):  # A `when` that is false on the first host skips `plan` for all.
                _draft(step)
            if not run.get("run", "common"):
                run.save_plan(_derive(step, Answers(frozenset(run.all("facts")), run.get("run", SERVICES))))
        common = run.get("run", "common")
    return dict(common)


def share_out(jobs: Sequence[Job], askers: Sequence[str]) -> dict[str, list[Job]]:
    """Spread the jobs over the play's hosts, so that they run in parallel, also for hosts outside the limit."""
    shares: dict[str, list[Job]] = {}
    present, turn = set(askers), cycle(askers)
    for job in jobs:
        asker = askers[0] if job["want"] == SERVICES else job["host"] if job["host"] in present else next(turn)
        shares.setdefault(asker, []).append(job)
    return shares


def _draft(step: Step) -> None:
    scope = {
        "playbook": step.arguments.get("playbook", ROLE),
        "hosts": [] if step.arguments["do"] == "report" else list(step.task_vars["ansible_play_hosts_all"]),
        "run_time_group": bool(step.view.run_time_group_variables()),
    }
    step.run.put("run", "scope", scope)
    draft = _derive(step, Answers())
    jobs = [] if scope["playbook"] == "preview" else _jobs(step, draft)
    step.run.put("run", "jobs", jobs)
    if not jobs:
        step.run.save_plan(draft)


def _derive(step: Step, answers: Answers) -> Plan:
    uninstalling = step.run.get("run", "scope")["playbook"] == "uninstall"
    # Nothing here is garbage, and in a forked worker a search for it copies all of the controller's memory.
    collecting = gc.isenabled()
    gc.disable()
    try:
        derived = make_plan(step.view.inventory(), answers, with_table=not uninstalling)
    finally:
        if collecting:
            gc.enable()
    derived.findings += step.view.misplaced()
    if derived.services and answers.services is None:
        detail = "no control plane's API was read, so the entries of etchosts_services stay as they were."
        derived.findings.append(Finding("services_kept", detail))
    return derived


def _jobs(step: Step, draft: Plan) -> list[Job]:
    down = set(draft.selection.known_down)
    jobs = [
        {"host": host, "want": ANY_FACT if templated else ADDRESS_AND_NAME}
        for host, templated in draft.needs_facts.items()
        if host not in down
    ]
    if draft.services and _is_real(step.view.own_variables(run_time_group=False)):
        step.run.put("run", "wanted services", [row.owner for row in draft.services])
        hostvars: Mapping[str, Any] = step.task_vars["hostvars"]
        up = [host for host in draft.selection.control_planes if host not in down]
        jobs += [{"host": host, "want": SERVICES} for host in up if _is_real(Variables(hostvars[host]))]
    return jobs


def _is_real(variables: Variables) -> bool:
    try:
        return is_system(hosts_path(variables))
    except InvalidError:
        return False  # The node's own step reports it.


def _read_facts(step: Step, host: str, subset: str) -> Result:
    if lost := step.run.get("lost", host):
        return skipped(lost[1])
    # Without lockstep, every host asks for every job. The answer is kept so that only the first one connects.
    facts = step.run.get("facts", host)
    if facts is None:
        facts = step.module("ansible.builtin.setup", {"gather_subset": subset.split(",")})["ansible_facts"]
        step.run.put("facts", host, facts)
    return {"changed": False, "ansible_facts": facts}


def _read_services(step: Step) -> Result:
    if step.run.get("run", SERVICES) is not None:
        return skipped("Another control plane has answered.")
    wanted = [
        dict(zip(("namespace", "name"), key.split("/"), strict=True)) for key in step.run.get("run", "wanted services")
    ]
    kubeconfig = Variables(step.task_vars["hostvars"][step.arguments["job"]["host"]]).plain("etchosts_kubeconfig")
    kubeconfig = kubeconfig or step.view.own_variables(run_time_group=False).plain("etchosts_kubeconfig")
    info = step.module("kubehosts.cluster.apiserver_info", {"services": wanted, "kubeconfig": kubeconfig})
    if not info["available"]:
        return skipped(info["reason"])
    found = {f"{item['namespace']}/{item['name']}": item["cluster_ips"] for item in info["services"] if item["found"]}
    step.run.put("run", SERVICES, found)
    return {"changed": False}
