"""What a run says about the cluster's copy of the table."""

from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.next_revision import StoreResult
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.state import GuardResult
from ansible_collections.kubehosts.cluster.plugins.module_utils._nodefile.records import FileResult
from ansible_collections.kubehosts.cluster.plugins.module_utils._visit.answers import ApiState
from ansible_collections.kubehosts.cluster.plugins.module_utils._visit.records import NodeResult
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.report import make_report
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.run import ErrandResult, Purpose, TaskResult
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.decision import Decision
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.plan import Cluster

from tests.support.reporting import hosts, run, visited


def errand(purpose, **fields):
    return [TaskResult((), errand=ErrandResult(purpose, **fields))]


def follower(stage):
    result = visited(stages=[stage])
    return [result._replace(visit=result.visit._replace(guard=GuardResult(active=True, follows_cluster=True)))]


def findings(results, in_play, cluster, playbook="scale"):
    made = run(hosts(len(results)), dict(zip(hosts(len(results)), results, strict=True)), playbook=playbook)
    made.in_play = set(in_play)
    made.plan = made.plan._replace(cluster=cluster, decision=Decision(is_shared=True))
    return {(one["kind"], *one["nodes"]) for one in make_report(made)["findings"]}


def test_a_node_outside_the_limit_is_in_order_only_once_it_is_seen_to_have_followed():
    results = [
        errand(Purpose.STORE, stored=StoreResult(changed=True)) + follower("write"),
        errand(Purpose.FOLLOWER, follower=NodeResult(file=FileResult())),
        errand(Purpose.FOLLOWER, problem="its guard is not running."),
        errand(Purpose.FOLLOWER, problem="no route", kind="unreachable"),
    ]

    assert findings(results, ["n0"], Cluster(ApiState.UP, "n0")) == {
        ("table_stored",),
        ("node_has_followed", "n1"),
        ("left_out", "n2"),
        ("node_will_follow", "n3"),
    }


def test_with_no_table_stored_nobody_is_said_to_follow():
    found = findings([follower("write"), []], ["n0"], Cluster(ApiState.DOWN, reasons=["n0: It is down."]))

    assert found >= {("table_not_stored",), ("left_out", "n1")}


def test_audit_says_how_the_stored_table_differs():
    compared = errand(Purpose.COMPARE_TABLE, stored=StoreResult(drift="it differs in n9"))

    assert findings([compared + follower("verify")], ["n0"], Cluster(ApiState.UP, "n0"), "audit") == {
        ("table_not_stored",)
    }
