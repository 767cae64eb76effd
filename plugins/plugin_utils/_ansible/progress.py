# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take a run from one step to the next: observe, decide, store, and after the visits decide again or finish.

Each call acts on what the run's folder holds, and returns the errands that have to come first.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from ...module_utils._base.finding import Finding
from ...module_utils._base.records import from_wire, to_wire
from ...module_utils._guard.next_revision import StoreRequest, StoreResult
from ...module_utils._hosts.table import Revision
from ...module_utils._visit.answers import ApiState, ClusterView, Machine
from .._decision import one_cluster
from .._decision.decide import decide, for_uninstall
from .._decision.observed import Observed
from .._decision.storing import store_request, token_holders
from .._report.finishing import finishing_errands
from .._report.run import Purpose
from .._table.cluster import Answers, usable_addresses
from .._table.plan import Cluster, Intent, Plan, Playbook, Scope
from .errands import Answer, Errand, Errands
from .run_folder import RunFolder, Shelf

# Ansible's names for sets of facts.
_ADDRESS_AND_NAME = "!all,!min,network,platform"
_ANY_FACT = "all"


class Progress:
    """`derive` makes the plan anew from the inventory, with what hosts and the cluster have answered."""

    def __init__(self, folder: RunFolder, derive: Callable[[Answers, Scope], Plan]) -> None:
        self._folder = folder
        self._derive = derive
        self._errands = Errands(folder)

    def question_to(self, host: str, services: Sequence[str], playbook: Playbook, purpose: Purpose) -> Errand:
        request = {"services": list(services), "needs": playbook is Playbook.UNINSTALL}
        return self._errands.make(host, purpose, request)

    def begin(self, scope: Scope, api_hosts: Sequence[str]) -> None:
        """Store the first plan, with whatever a control plane has answered already."""
        self._folder.store(self._with_answers(Plan(scope, api_hosts=api_hosts), self._observed(())))

    def _answers(self, observed: Observed, scope: Scope) -> Answers:
        """Return what the planner needs of the answers so far."""
        facts = self._errands.answers(Purpose.FACTS)
        return Answers(
            gathered=sorted({errand.host for errand, answer in facts if not answer.problem}),
            services=observed.services,
            nodes={node.name: usable_addresses(node.of_type("InternalIP")) for node in observed.view.nodes},
            uncached=observed.uncached,
            api_is_down=observed.is_blind,
            can_ask=scope.connects,
        )

    def _observed(self, silent_hosts: Sequence[str]) -> Observed:
        """Return all that the errands and the reviewed visits have found. `silent_hosts` may not be contacted."""
        views = {host: ClusterView(ApiState.UNKNOWN, "It is listed in etchosts_known_down.") for host in silent_hosts}
        for errand, answer in self._errands.answers(Purpose.FIND_API, Purpose.COMPARE_API):
            views[errand.host] = _view(answer)
        machines: dict[str, Machine] = {}
        for errand, answer in self._errands.answers(Purpose.MACHINE):
            machines[errand.host] = from_wire(Machine, answer.value or {})
        certificates: dict[str, str] = {}
        for _errand, answer in self._errands.answers(Purpose.KUBELETS):
            certificates.update(answer.value or {})
        observed = Observed(views, machines=machines, certificates=certificates)
        observed.uncached = self._folder.get(Shelf.UNCACHED) or {}
        if self._folder.get(Shelf.REVIEWED):
            run = self._folder.so_far()
            observed.visits = run.witnesses
            observed.nodes_show_a_cluster = run.shows_a_cluster
        return observed

    def advance(self, intent: Intent) -> list[Errand]:
        """Bring the plan up to date, as far as the answers allow. Return what to ask or do next."""
        plan = self._folder.plan()
        if not plan.scope.connects:
            return []
        observed = self._observed([host for host in plan.api_hosts if host in plan.selection.known_down])
        plan = self._with_answers(plan, observed)
        errands = self._questions(plan, observed)
        if not errands:
            plan, errands = self._decided(plan, observed, intent)
        self._folder.store(plan)
        if not errands and intent is Intent.FINISH:
            finishing = finishing_errands(self._folder.so_far())
            errands = self._errands.unsent([self._errands.make(*errand) for errand in finishing])
        return errands

    def _with_answers(self, plan: Plan, observed: Observed) -> Plan:
        """Derive the plan again if the answers give the planner anything new, which costs as much as the first time."""
        answers = self._answers(observed, plan.scope)
        if self._folder.get(Shelf.PLANNED_WITH) != to_wire(answers):
            self._folder.set(Shelf.PLANNED_WITH, to_wire(answers))
            plan = self._derive(answers, plan.scope)._replace(
                scope=plan.scope, api_hosts=plan.api_hosts, decision=plan.decision, revision=plan.revision
            )
        reasons = [f"{host}: {view.reason}" for host, view in observed.views.items() if view.api is not ApiState.NONE]
        listed = {name for row in plan.draft.hosts for name in row.names}
        cluster = Cluster(
            observed.api,
            observed.api_host,
            reasons=[] if observed.api_host else reasons,
            unlisted_nodes=sorted(observed.nodes.keys() - listed),
            needs_names_because=observed.view.needs_names_because,
            has_table=bool(observed.view.config_map)
            or any(witness.follows_cluster for witness in observed.control_planes),
            has_old_reader=observed.view.has_old_reader,
            token_holders=token_holders(plan.draft, observed),
        )
        findings = list(dict.fromkeys([*plan.findings, *one_cluster.other_clusters(observed)]))
        draft = plan.draft._replace(is_limited=not plan.covers_all_nodes)
        return plan._replace(cluster=cluster, findings=findings, draft=draft)

    def _questions(self, plan: Plan, observed: Observed) -> list[Errand]:
        """Return the questions that the inventory's rows depend on. A host that may be no node is never asked."""
        down = set(plan.selection.known_down)
        playbook = plan.scope.playbook
        unasked = [host for host in plan.api_hosts if host not in observed.views and host not in down]
        if observed.api_host:
            strangers = one_cluster.strangers(plan.draft, observed, unasked)
            errands = [self.question_to(host, (), playbook, Purpose.COMPARE_API) for host in strangers]
        else:
            services = [row.owner for row in plan.draft.services]
            errands = [self.question_to(host, services, playbook, Purpose.FIND_API) for host in unasked]
        asked = {errand.host for errand in self._errands.sent() if errand.purpose is Purpose.FACTS}
        for host, needs_any in plan.needs_facts.items():
            if host not in down and host not in asked:
                subset = _ANY_FACT if needs_any else _ADDRESS_AND_NAME
                errands.append(self._errands.make(host, Purpose.FACTS, {"gather_subset": subset.split(",")}))
        return self._errands.unsent(errands)

    def _decided(self, plan: Plan, observed: Observed, intent: Intent) -> tuple[Plan, list[Errand]]:
        """Decide the table. Return the plan, and the errands that settle a doubt, or store or compare the table."""
        if plan.errors or intent is Intent.FINISH:
            return plan, []
        if plan.scope.playbook is Playbook.UNINSTALL:
            return plan._replace(decision=for_uninstall(plan.draft)), []
        stored = [answer.value for _errand, answer in self._errands.answers(Purpose.STORE) if answer.value]
        if stored and not plan.scope.check_mode:
            observed.stored_by_run = StoreResult.from_wire(stored[-1]).revision.number
        decision = decide(plan.draft, observed)
        questions = self._errands.unsent(self._errands_to_ask(decision.ask_hosts, decision.ask_kubelets, observed))
        if questions:
            return plan, questions
        revision = observed.stored.revision if observed.stored and decision.is_shared else Revision()
        decided = plan._replace(decision=decision, revision=revision)
        if not (decision.is_shared and observed.api_host) or intent is Intent.PLAN:
            return decided, []
        if intent is Intent.WRITE and decision.refusals and not observed.visits:
            return decided, []
        return self._stored(plan, decided, observed, Purpose.STORE if intent is Intent.WRITE else Purpose.COMPARE_TABLE)

    def _errands_to_ask(
        self, ask_hosts: Mapping[str, Sequence[str]], ask_kubelets: Sequence[object], observed: Observed
    ) -> list[Errand]:
        errands = [
            self._errands.make(host, Purpose.MACHINE, {"addresses": sorted(addresses)})
            for host, addresses in ask_hosts.items()
            if not self._folder.log(host).lost
        ]
        if ask_kubelets and observed.api_host:
            errands.append(self._errands.make(observed.api_host, Purpose.KUBELETS, {"endpoints": ask_kubelets}))
        return errands

    def _stored(self, before: Plan, plan: Plan, observed: Observed, purpose: Purpose) -> tuple[Plan, list[Errand]]:
        """Return the plan with its table stored or compared, or else the errand that does so."""
        control_planes = plan.selection.control_planes or [str(observed.api_host)]
        request = store_request(plan.draft, observed, plan.decision, control_planes)
        request = request._replace(coredns=plan.coredns, kubespray_inventory=plan.kubespray)
        answer = self._answer_to(request, purpose)
        if answer is None:
            arguments = {"store": request, "only_compare": purpose is Purpose.COMPARE_TABLE}
            errand = self._errands.make(str(observed.api_host), purpose, arguments)
            return (before if observed.visits else plan), [errand]
        if purpose is Purpose.COMPARE_TABLE:
            return plan, []
        if answer.problem:
            # After visits, the nodes stay with the table that was stored.
            failed = before if observed.visits else plan
            refusals = [*failed.decision.refusals, _not_stored(answer)]
            return failed._replace(decision=failed.decision._replace(refusals=list(dict.fromkeys(refusals)))), []
        result = StoreResult.from_wire(answer.value)
        decision = plan.decision._replace(table=plan.decision.table._replace(followed=result.followed))
        return plan._replace(decision=decision, revision=result.revision), []

    def _answer_to(self, request: StoreRequest, purpose: Purpose) -> Answer | None:
        """Return the answer to the last errand of this purpose, unless the table has to be stored once more."""
        for errand, answer in self._errands.answers(purpose)[-1:]:
            earlier = StoreRequest.from_wire(self._errands.request(errand)["store"])
            has_number = StoreResult.from_wire(answer.value).revision.number if answer.value else 0
            is_same = to_wire(earlier.table) == to_wire(request.table) and earlier.removed == request.removed
            if answer.problem or (is_same and request.nodes_have <= max(has_number, earlier.nodes_have)):
                return answer
        return None


def _view(answer: Answer) -> ClusterView:
    return ClusterView.from_wire(answer.value) if answer.value else ClusterView(ApiState.UNKNOWN, answer.problem)


def _not_stored(answer: Answer) -> Finding:
    if answer.kind in ("overtaken", "later_release"):
        return Finding(answer.kind, answer.problem)
    return Finding("table_not_stored", f"the table could not be stored in the cluster: {answer.problem.rstrip('.')}.")
