"""From the nodes' results to the report and its few lines."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.finding import Finding
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.conflicts import Conflict
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.changes import classify, describe
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.kinds import KINDS
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.report import make_report
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.summary import failures, summary
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.decision import Decision

from tests.support.reporting import CONTROL_PLANE, WORKER, changes, hosts, report, run, visited

GROUPS = {"masters": ["n0"], "workers": ["n1"]}


def test_three_thousand_nodes_with_their_own_changes_and_faults_take_a_few_lines():
    results = {}
    for i, node in enumerate(hosts(3000)):
        findings = [Finding("conflict", f"line {i}"), Finding("loopback_name", "usual")]
        own = changes([[f"new{i % 50}", "10.9.9.9"]])
        results[node] = [visited(stages=["write"], changed=True, changes=own, findings=findings)]

    made = report(hosts(3000), results)
    lines = summary(made)

    assert len(lines) <= 12
    assert max(map(len, lines)) < 200
    assert "usual" not in str(lines)
    assert (len(made["changes"]), len(made["findings"])) == (50, 3001)


def test_nodes_that_each_have_only_their_own_name_are_one_finding():
    table = [[name, variables["ip"]] for name, variables in hosts(500).items()]
    missing = changes(table)
    results = {pair[0]: [visited(None, ["verify"], changes=missing, own_present=[pair])] for pair in table}

    made = report(hosts(500), results, playbook="audit")

    (finding,) = made["findings"]
    assert (finding["kind"], len(finding["nodes"]), len(summary(made))) == ("drift_missing", 500, 3)
    assert finding["detail"].endswith("and 490 more. Of these, each node has only its own.")


def test_a_new_address_of_the_other_family_is_no_move():
    change = classify([], [["a", "fd00::1"], ["b", "10.0.0.9"]], [["a", "10.0.0.1"], ["b", "10.0.0.2"]])
    assert describe(change) == "added a (fd00::1); moved b (10.0.0.2 -> 10.0.0.9); removed a (10.0.0.1)"


@pytest.mark.parametrize("has_group", [True, False])
def test_a_missing_group_is_blamed_only_where_it_is_missing(has_group):
    (skipped,) = report(hosts(2), {"n1": [visited()]}, GROUPS if has_group else {})["skipped_checks"]
    assert ("etchosts_control_plane" in skipped) is not has_group


@pytest.mark.parametrize(
    ("node", "name", "stages", "severity"),
    [
        ("n0", "n1", ["write", "verify"], "error"),
        ("n0", "n1", ["write"], "error"),
        ("n0", "n0", ["write", "verify"], "warning"),
        ("n0", "n2", ["write", "verify"], "warning"),
        ("n1", "n0", ["write", "verify"], "error"),
    ],
)
def test_a_conflict_is_an_error_where_it_sends_another_nodes_name_elsewhere(node, name, stages, severity):
    results = {
        host: [visited(kind, stages, conflicts=[Conflict(name, "192.0.2.9", 1, "10.0.0.1")] * (host == node))]
        for host, kind in (("n0", CONTROL_PLANE), ("n1", WORKER))
    }
    made = report(hosts(3), results, GROUPS)
    assert [(found["kind"], found["severity"]) for found in made["findings"]] == [("conflict", severity)]
    assert list(failures(made)) == [node] * (severity == "error")


def test_hosts_that_are_only_listed_or_only_written_are_named():
    results = {"n0": [visited(CONTROL_PLANE, ["write"])], "n1": [visited(WORKER, ["write"])]}
    made = report(hosts(3), results, GROUPS, overrides={"etchosts_hosts": "n0,n2"})

    assert (made["nodes"]["listed_only"], made["nodes"]["written_only"]) == (["n2"], ["n1"])
    assert summary(made)[1:] == [
        "These hosts are in the table, but were not written, since they are not nodes: n2",
        "These nodes were written, but have no line in the table: n1",
    ]
    assert (made["control_planes"], made["distributions"]) == (["n0"], {"n0": "kubeadm", "n1": "kubeadm"})


@pytest.mark.parametrize(
    ("stages", "down", "ok"),
    [(["write", "verify"], [], False), (["write", "verify"], ["n1"], True), (["write"], [], True)],
)
def test_a_name_that_a_verified_node_lacks_fails_the_run_unless_a_host_is_known_to_be_down(stages, down, ok):
    inventory = {name: {**variables, "etchosts_known_down": down} for name, variables in hosts(2).items()}
    made = run(inventory, {name: [visited(stages=stages)] for name in inventory if name not in down})
    made.plan = made.plan._replace(decision=Decision(findings=[Finding("entry_missing", "nfs is not known")]))

    assert make_report(made)["ok"] is ok


def test_findings_with_one_fix_on_the_same_nodes_are_printed_as_one():
    late, lags = Finding("node_behind", "it is late.", "start it"), Finding("node_behind", "it lags.", "start it")
    no_token = Finding("guard_no_access", "it has no token.", "start it")
    results = {"n0": [visited(findings=[no_token, late])], "n1": [visited(findings=[lags])]}

    assert summary(report(hosts(2), results))[1:] == [
        "ERROR guard_no_access, node_behind on n0: it has no token. Also, it is late.",
        "ERROR node_behind on n1: it lags.",
        "  Fix: start it",
    ]


@pytest.mark.parametrize(
    ("kind", "harmless", "harmful"),
    [
        ("node_not_in_inventory", "checkout", "kubectl delete node"),
        ("conflict", "If the inventory is wrong", "etchosts_on_conflict=remove"),
        ("unreachable", "bring it back", "etchosts_known_down"),
        ("dns_conflict", "inventory", "edit configmap"),
    ],
)
def test_a_fix_gives_the_likeliest_and_least_harmful_step_first(kind, harmless, harmful):
    assert KINDS[kind].fix.index(harmless) < KINDS[kind].fix.index(harmful)
