"""Who counts as another control plane before a restart."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.finding import Finding
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.peers import peer_options
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.run import TaskResult

from tests.support.reporting import CONTROL_PLANE, WORKER, hosts, run, visited

DEAD = [TaskResult(["write"], lost=Finding("unreachable", "off"))]
MASTERS = {"masters": ["n0", "n1"], "workers": ["n2"]}


@pytest.mark.parametrize(
    ("groups", "second", "peers", "held", "discover"),
    [
        ({}, [visited(CONTROL_PLANE)], ["n1"], False, "try"),
        ({}, [visited(CONTROL_PLANE._replace(apiserver="set_up"))], ["n1"], False, "try"),
        ({}, DEAD, [], False, "require"),
        (MASTERS, DEAD, ["n1"], True, "try"),
        (MASTERS, [], ["n1"], False, "try"),
        # A database, or a server with etcd alone.
        (MASTERS, [visited(WORKER)], [], False, "try"),
    ],
)
def test_only_a_visit_that_finds_no_apiserver_takes_a_peer_off(groups, second, peers, held, discover):
    results = {"n0": [visited(CONTROL_PLANE)], "n1": second, "n2": [visited()]}
    options = peer_options(run(hosts(3), results, groups), "n0")

    assert ([peer["name"] for peer in options.peers], bool(options.hold)) == (peers, held)
    assert options.discover_peers == discover
    assert ("n1" in options.not_peers) == (second == [visited(WORKER)])
