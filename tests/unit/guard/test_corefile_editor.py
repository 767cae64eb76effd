"""The guards put followed Nodes into CoreDNS."""

import time

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.table import KUBEADM
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.account import Objects
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.daemon import corefile_editor, publishing
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.daemon.corefile_editor import EditPacer
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.table_store import store_table

from tests.support.following import SIX

COREDNS = "/api/v1/namespaces/kube-system/configmaps/coredns"
STANZA = """.:53 {
    reload
    hosts /etc/coredns/kubehosts.none {
%s       ttl 30
       no_reverse
       fallthrough
    }
}
"""


def test_followed_nodes_come_and_go_in_a_runs_stanza_and_nowhere_else(cluster, monkeypatch):
    monkeypatch.setattr(publishing, "_LOOK_SECONDS", 0.1)
    monkeypatch.setattr(corefile_editor, "QUIET_SECONDS", 0.1)
    monkeypatch.setattr(corefile_editor, "LEAST_SPACING", 0.1)
    node = cluster.add(control_plane=True, follow_nodes=["worker-*"])
    bare, runs = ".:53 {\n    reload\n}\n", "       10.0.0.1 n1 # kubehosts\n       10.0.1.9 worker-9 # kubehosts\n"
    cluster.api.put(COREDNS, {"data": {"Corefile": bare}})
    cluster.store(SIX, coredns=True)

    def corefile():
        return cluster.api.objects[COREDNS]["data"]["Corefile"]

    cluster.join("worker-1", "10.0.1.1")
    cluster.until_all_have(SIX, "10.0.1.1 worker-1\n")
    time.sleep(0.6)
    assert corefile() == bare

    cluster.api.put(COREDNS, {"data": {"Corefile": STANZA % runs}})
    node.until(lambda: corefile() == STANZA % (runs + "       10.0.1.1 worker-1 # kubehosts\n"))
    cluster.join("worker-1", "10.0.1.2")
    node.until(lambda: corefile() == STANZA % (runs + "       10.0.1.2 worker-1 # kubehosts\n"))
    cluster.api.put("/api/v1/nodes/worker-1", None)
    node.until(lambda: corefile() == STANZA % runs)


@pytest.mark.parametrize(("kubespray", "roles"), [(False, 1), (True, 0)])
def test_the_guards_get_no_rights_to_a_corefile_that_has_another_owner(cluster, kubespray, roles):
    cluster.patterns = ["worker-*"]
    labels = {"addonmanager.kubernetes.io/mode": "EnsureExists"}
    cluster.api.put(COREDNS, {"metadata": {"labels": labels}, "data": {"Corefile": STANZA % ""}})

    store_table(Objects(cluster.admin), cluster.request(SIX, coredns=True, kubespray_inventory=kubespray), KUBEADM)

    assert sum(path.endswith("/roles/kubehosts-guard-coredns") for path in cluster.api.objects) == roles


def edits(joins, hosts):
    """Return the seconds at which three guards together edit the Corefile, while Nodes join at these seconds."""
    pacers, text, made = [EditPacer() for _ in range(3)], "0", []
    for now in range(max(joins) + 300):
        wanted = str(sum(second <= now for second in joins))
        for pacer in pacers:
            if not pacer.delay(text, wanted, hosts, now) and text != wanted:
                text = wanted
                made.append(now)
    assert text == wanted
    return made


@pytest.mark.parametrize(
    ("joins", "hosts", "wanted"),
    [
        pytest.param([10], 10, [15], id="one join"),
        pytest.param(range(10, 50), 10, [54], id="a burst is one edit"),
        pytest.param(range(10, 130), 10, [70, 131], id="a long burst waits a minute at most"),
        pytest.param([10, 16], 10, [15, 30], id="edits keep their distance"),
        pytest.param([10, 16], 2000, [15, 115], id="and more so in a large cluster"),
    ],
)
def test_edits_are_paced(joins, hosts, wanted):
    assert edits(list(joins), hosts) == wanted
