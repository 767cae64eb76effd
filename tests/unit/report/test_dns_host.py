"""Which host does the work on CoreDNS."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.finding import Finding
from ansible_collections.kubehosts.cluster.plugins.module_utils._control.records import ClusterInfo
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.records import DnsResult
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.dns import control_plane_for_dns, dns_findings
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.run import TaskResult

from tests.support.reporting import CONTROL_PLANE, WORKER, hosts, run, visited

GROUPS = {"kube_control_plane": ["n0", "n1"], "kube_node": ["n2"]}
API_IS_DOWN = TaskResult(["check_apiserver"], check=ClusterInfo(available=False))
LOST = TaskResult(["write"], lost=Finding("unreachable", "gone"))


@pytest.mark.parametrize(
    ("results", "answered", "chosen"),
    [
        ({"n2": [visited(WORKER)]}, "n0", "n0"),
        ({"n2": [visited(WORKER)]}, None, "n2"),
        ({"n1": [visited(CONTROL_PLANE)]}, "n0", "n1"),
        ({"n1": [visited(CONTROL_PLANE), API_IS_DOWN]}, "n0", "n0"),
        ({"n1": [visited(CONTROL_PLANE), API_IS_DOWN], "n0": [LOST]}, "n0", "n1"),
    ],
    ids=["a worker", "no API", "a control plane", "one that is down", "the other is lost"],
)
def test_a_host_outside_the_limit_serves_only_where_none_within_can(results, answered, chosen):
    assert control_plane_for_dns(run(hosts(3), results, GROUPS), next(iter(results)), answered) == chosen


def test_a_failure_names_the_control_plane_and_not_the_node_that_delegated():
    failed = TaskResult(["dns"], dns=DnsResult(unavailable="No route", control_plane="n0"))

    (finding,) = dns_findings(run(hosts(3), {"n2": [failed]}, GROUPS, overrides={"etchosts_coredns": True}))

    assert finding.detail.endswith(" n0: No route.")
