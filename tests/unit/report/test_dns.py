"""The stage `dns` in the report."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.records import DnsResult
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.run import TaskResult
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.summary import summary

from tests.support.reporting import CONTROL_PLANE, changes, hosts, report, visited

DOWN = DnsResult(unavailable="No apiserver runs on it")


def reported(results, playbook="scale", setting=True, kind=CONTROL_PLANE):
    logs = {
        host: [visited(kind, ["write"]), TaskResult(["dns"], dns=result)]
        for host, result in zip(hosts(2), results, strict=True)
    }
    return report(hosts(2), logs, playbook=playbook, overrides={"etchosts_coredns": setting})


def test_the_next_control_plane_stands_in_and_the_summary_names_the_change():
    made = reported([DOWN, DnsResult("", True, changes([["n1", "10.0.0.1"]]), 2, 3)])
    assert (made["ok"], summary(made)[1]) == (True, "CoreDNS: added n1 (10.0.0.1). 2 pods gave all 3 names.")


@pytest.mark.parametrize(
    ("options", "results", "kinds"),
    [
        ({}, [DOWN, DOWN], ["dns_failed"]),
        ({}, [None, None], ["dns_failed"]),
        ({"setting": False}, [DOWN, DOWN], ["dns_failed"]),
        ({"kind": None}, [None, None], []),
        ({"setting": None, "playbook": "uninstall"}, [DOWN, DOWN], ["check_skipped"]),
        ({"setting": None, "playbook": "uninstall"}, [None, None], []),
    ],
)
def test_with_no_api_it_fails_only_if_it_was_asked_for(options, results, kinds):
    assert [finding["kind"] for finding in reported(results, **options)["findings"]] == kinds
