"""The rows that hold in every pod."""

from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table import rows
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.cluster_wide import cluster_wide_rows

from tests.support.planning import A, B, C, plan

SERVICES = [{"namespace": "ns", "name": "reg", "names": ["registry.test"]}, {"namespace": "ns", "name": "plain"}]
HOSTS = {
    "n1": {
        "ip": A,
        "etchosts_aliases": ["x.svc", "svc.test"],
        "etchosts_extra_entries": [{"address": C, "names": "own"}],
    },
    "n2": {"ip": "127.0.0.2", "loadbalancer_apiserver": {"address": B}, "etchosts_services": SERVICES},
}


def test_no_loopback_no_extra_entry_and_no_name_under_svc():
    made = plan(HOSTS, services={"ns/reg": ["10.96.0.5"], "ns/plain": ["10.96.0.6"]})
    assert rows.text(cluster_wide_rows(made)).splitlines() == [
        f"{A} n1 svc.test",
        "10.96.0.5 registry.test",
        f"{B} lb-apiserver.kubernetes.local",
    ]


def test_a_service_that_was_not_read_is_kept_only_for_its_other_names():
    assert [row.keep.names for row in cluster_wide_rows(plan(HOSTS)) if row.keep] == [["registry.test"]]
