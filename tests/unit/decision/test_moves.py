"""The inventory gives a Ready Node's name another address than the Node reports."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._visit.answers import ApiState, Machine

from tests.support.deciding import decided, node
from tests.support.planning import A, B, C, numbered, plan

MOVED = {"w": {"ip": B}}
READY = [node("w", A, boot_id="first")]


def kinds(findings):
    return [finding.kind for finding in findings]


@pytest.mark.parametrize(
    ("machine", "certificates"),
    [
        pytest.param(Machine([A]), {A: "w"}, id="a typing error"),
        pytest.param(Machine(), {}, id="the host does not answer"),
        pytest.param(Machine([B], boot_id="second"), {}, id="a checkout that is one replacement behind"),
        pytest.param(Machine([B], boot_id="first"), {A: "w", B: "other"}, id="a clone"),
    ],
)
def test_a_move_that_nothing_bears_out_is_refused_with_what_the_cluster_has(machine, certificates):
    decision = decided(plan(MOVED), f"{A} w\n", READY, machines={"w": machine}, certificates=certificates)

    (refusal,) = decision.refusals
    assert (refusal.kind, decision.table.hosts) == ("name_in_use", f"{A} w\n")
    assert (f"has w Ready at {A}" in refusal.detail, f"-e etchosts_confirm=w@{B}" in refusal.fix) == (True, True)


@pytest.mark.parametrize(
    ("machine", "certificates"),
    [
        pytest.param(Machine([B], boot_id="first"), {}, id="a true move"),
        pytest.param(Machine([A, B], boot_id="first"), {A: "w"}, id="a second interface"),
        pytest.param(Machine([A], boot_id="first"), {A: "w", B: "w"}, id="NAT"),
    ],
)
def test_a_move_that_the_host_or_its_kubelet_bears_out_is_made(machine, certificates):
    decision = decided(plan(MOVED), f"{A} w\n", READY, machines={"w": machine}, certificates=certificates)

    assert (decision.refusals, decision.table.hosts) == ([], f"{B} w\n")


@pytest.mark.parametrize(("confirmed", "refused"), [(f"w@{B}", []), (f"w@{C}", ["name_in_use"])])
def test_a_confirmation_holds_for_that_one_change(confirmed, refused):
    made = plan(MOVED, overrides={"etchosts_confirm": confirmed})

    assert kinds(decided(made, f"{A} w\n", READY).refusals) == refused


def test_the_printed_confirmation_keeps_those_that_were_given():
    made = plan(MOVED, overrides={"etchosts_confirm": f"other@{C}"})

    assert decided(made, f"{A} w\n", READY).refusals[0].fix.endswith(f"-e etchosts_confirm=other@{C},w@{B}")


def test_two_swapped_addresses_are_refused_whatever_the_hosts_say():
    machines = {"n": Machine([A, B]), "w": Machine([A, B])}

    decision = decided(plan(numbered("n", "w")), f"{B} n\n{A} w\n", [node("n", B), node("w", A)], machines=machines)

    assert (kinds(decision.refusals), decision.table.hosts) == (["name_in_use"] * 2, f"{B} n\n{A} w\n")


@pytest.mark.parametrize(("ready", "refused"), [(True, ["name_in_use"]), (False, [])])
def test_a_host_takes_the_line_of_another_node_only_once_that_is_not_ready(ready, refused):
    decision = decided(plan(numbered("new")), f"{A} old\n", [node("old", A, ready=ready)])

    assert (kinds(decision.refusals), decision.table.hosts) == (refused, f"{A} old\n" if ready else f"{A} new\n")


@pytest.mark.parametrize(("has", "waits"), [([B], []), ([A], ["move_waits"])])
def test_while_the_api_is_down_a_name_moves_only_to_an_address_that_its_host_shows(has, waits):
    decision = decided(plan(MOVED), f"{A} w\n", api=ApiState.DOWN, machines={"w": Machine(has)})

    assert (kinds(decision.findings), decision.table.hosts) == (waits, f"{has[0]} w\n")


def test_an_address_that_a_node_misspells_counts_for_nothing():
    decision = decided(plan(MOVED), f"{B} w\n", [node("w", "10.0.0.09"), node("x", "10.0.0.09")])

    assert (decision.refusals, decision.table.hosts) == ([], f"{B} w\n")
