"""From the nodes' records to the report and its few lines."""

import json
import shlex

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.packing import pack
from ansible_collections.kubehosts.cluster.plugins.plugin_utils import _changes
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._commands import Commands, kept_options
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._plan import Plan
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._plan_steps import share_out
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report import Circumstances, make_report
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._run import Run
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._selection import Selection
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._summary import summary
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table import Row

UNCHANGED = {"changed": False, "findings": [], "entries_off": False}


def start(folder, size, playbook="scale"):
    nodes = [f"n{i}" for i in range(size)]
    rows = [Row(node, {f"10.0.{i // 250}.{i % 250}": "ip"}, [node]) for i, node in enumerate(nodes)]
    run = Run(folder)
    run.put("run", "scope", {"playbook": playbook, "hosts": nodes, "run_time_group": False})
    run.save_plan(Plan(Selection(nodes, nodes, nodes[:1]), rows, kubelets=nodes))
    return run, nodes


def report(run):
    return make_report(run, Circumstances(False, True, Commands([], "scale.yml"), lambda host: ["192.0.2.50"]))


def changes(added=(), removed=()):
    return pack(json.dumps({"added": added, "removed": removed}))


def test_three_thousand_nodes_with_their_own_changes_and_faults_take_a_few_lines(tmp_path):
    run, nodes = start(tmp_path, 3000)
    for i, node in enumerate(nodes):
        key = run.share(changes([[f"new{i % 50}", "10.9.9.9"]]))
        findings = [{"kind": "conflict", "detail": f"line {i}"}, {"kind": "loopback_name", "detail": "usual"}]
        run.put("write", node, {**UNCHANGED, "changed": True, "changes": key, "findings": findings})

    made = report(run)
    lines = summary(made)

    assert len(lines) <= 12
    assert max(map(len, lines)) < 200
    assert "usual" not in str(lines)
    assert (len(made["changes"]), len(made["findings"])) == (50, 3001)


def test_a_new_address_of_the_other_family_is_no_move():
    change = _changes.classify(changes([["a", "fd00::1"], ["b", "10.0.0.9"]], [["a", "10.0.0.1"], ["b", "10.0.0.2"]]))

    assert _changes.describe(change) == "added a (fd00::1); moved b (10.0.0.2 -> 10.0.0.9); removed a (10.0.0.1)"


def node(name, address, status="ok", ready=True, error=""):
    return {"name": name, "internal_ips": [address], "ready": ready, "target": name, "status": status, "error": error}


def verified(folder, *others):
    """Report a run on n0 and n1, in which n0's apiserver knows itself and the other Nodes."""
    run, nodes = start(folder, 2)
    known = [node("n0", "10.0.0.0"), *others]
    api = {"available": True, "present": True, "address_types": ["Hostname"], "nodes": known}
    for host in nodes:
        run.put("write", host, UNCHANGED)
        run.put("verify", host, {"real": True, **({"api": api} if host == "n0" else {})})
    return report(run)


@pytest.mark.parametrize(
    ("second", "kinds", "ok"),
    [
        ([node("n1", "10.0.0.1")], set(), True),
        ([node("n1", "192.0.2.50")], set(), True),
        ([], {"node_not_joined"}, True),
        ([node("n1", "10.0.0.1", "down", False)], {"kubelet_down"}, True),
        ([node("n1", "10.0.0.1", "unresolved", False)], {"apiserver_cannot_resolve"}, False),
        ([node("n1", "10.0.0.7")], {"node_address_mismatch"}, True),
        ([node("x", "10.0.0.1", "unresolved")], {"node_name_mismatch", "apiserver_cannot_resolve"}, False),
        ([node("n1", "10.0.0.1"), node("gone", "10.0.0.8", "unresolved", False)], {"node_not_in_inventory"}, True),
    ],
)
def test_only_a_name_that_should_resolve_fails_the_run(tmp_path, second, kinds, ok):
    made = verified(tmp_path, *second)

    assert ({finding["kind"] for finding in made["findings"]}, made["ok"]) == (kinds, ok)


@pytest.mark.parametrize("error", ["The time ran out before its turn.", "HTTP 403, cannot get resource nodes/proxy"])
def test_a_kubelet_that_was_not_checked_is_reported_with_the_real_cause(tmp_path, error):
    (finding,) = verified(tmp_path, node("n1", "10.0.0.1", "unchecked", error=error))["findings"]

    assert finding["kind"] == "check_skipped"
    assert finding["detail"].endswith(f"n1: {error}")


@pytest.mark.parametrize("has_group", [True, False])
def test_a_missing_group_is_blamed_only_where_it_is_missing(tmp_path, has_group):
    run, nodes = start(tmp_path, 2)
    run.save_plan(Plan(Selection(nodes, nodes, nodes[:1] if has_group else [])))
    run.put("verify", "n1", {"real": True})

    (skipped,) = report(run)["skipped_checks"]

    assert ("etchosts_control_plane" in skipped) is not has_group


def test_a_printed_command_keeps_words_whole_and_secrets_out():
    given = {
        "inventory": ("/my inventory",),
        "become": True,
        "subset": "w1",
        "extra_vars": ("ansible_become_pass=hunter2", '{"join_token": "hunter2"}', "@v.yml", "note=<ansible>; rm x"),
    }

    command = Commands(kept_options(given), "scale.yml").fill("<scale>", [])

    assert shlex.split(command) == [
        *("ansible-playbook", "-i", "/my inventory", "-e", "(as before)", "-e", "(as before)"),
        *("-e", "@v.yml", "-e", "note=<ansible>; rm x", "-b", "scale.yml"),
    ]


def test_hosts_gather_their_own_facts_and_share_the_others():
    shares = share_out([{"host": host, "want": "all"} for host in "bxyz"], ["a", "b"])

    assert {asker: [job["host"] for job in jobs] for asker, jobs in shares.items()} == {
        "a": ["x", "z"],
        "b": ["b", "y"],
    }
