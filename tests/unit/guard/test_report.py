"""What a run says about the cluster's copy of the table."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.state import GuardResult
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.report import make_report
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.run import Shared, TaskResult

from tests.support.reporting import hosts, run, visited


def follower(stage, *steps, **fields):
    result = visited(stages=[stage])
    guard = GuardResult(**{"active": True, "follows_cluster": True, "revision": 7, "table_token": 1, **fields})
    return [result._replace(visit=result.visit._replace(guard=guard)), *(TaskResult((), shared=one) for one in steps)]


def findings(results, in_play, playbook="scale"):
    made = run(hosts(len(results)), dict(zip(hosts(len(results)), results, strict=True)), playbook=playbook)
    made.in_play = set(in_play)
    return {(one["kind"], *one["nodes"]) for one in make_report(made)["findings"]}


def left_out(*steps):
    return [TaskResult((), shared=one) for one in steps]


def test_a_node_outside_the_limit_is_in_order_only_once_it_is_seen_to_have_followed():
    results = [
        follower("write", Shared("store", changed=True)),
        left_out(Shared("check")),
        left_out(Shared("check", problem="its guard is not running.")),
        left_out(Shared("unreachable", problem="no route")),
    ]

    assert findings(results, ["n0"]) == {
        ("table_stored",),
        ("node_has_followed", "n1"),
        ("left_out", "n2"),
        ("node_will_follow", "n3"),
    }


@pytest.mark.parametrize("steps", [(), (Shared("store", problem="HTTP 500"),)])
def test_with_no_table_stored_nobody_is_said_to_follow(steps):
    assert findings([follower("write", *steps), left_out()], ["n0"]) == {("table_not_stored",), ("left_out", "n1")}


def test_a_guard_that_gets_no_working_token_fails_the_run():
    results = [
        follower("write", Shared("store", problem="down"), Shared("token"), table_token=0),
        follower("write", Shared("store"), Shared("token", problem="HTTP 401"), table_token=0),
        follower("write", table_token=0),
    ]

    assert {one[1:] for one in findings(results, hosts(3)) if one[0] == "node_behind"} == {("n1",), ("n2",)}


def test_audit_names_each_node_that_is_behind():
    results = [
        follower("verify", Shared("audit", revision=7)),
        follower("verify", revision=6),
        follower("verify", table_token=0),
    ]

    assert {one for one in findings(results, hosts(3), "audit") if one[0] != "left_out"} == {
        ("node_behind", "n1"),
        ("node_behind", "n2"),
    }
