"""A cluster whose CoreDNS and node-local cache Kubespray renders."""

import hashlib
import json

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.hold import Hold

from tests.support.corefiles import block, theirs
from tests.support.dns_cluster import TABLE, kinds

LABELS = {"addonmanager.kubernetes.io/mode": "EnsureExists"}
APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
STANZA = ("hosts /etc/coredns/hosts {", "  fallthrough", "}")
REVERSE = "in-addr.arpa:53 {\n    errors\n}\n"


def applied(document):
    return {**document, "metadata": {**document["metadata"], "annotations": {APPLIED: json.dumps(document)}}}


@pytest.fixture
def cluster(cluster):
    for name, corefile in (("coredns", block()), ("nodelocaldns", REVERSE + block())):
        cluster.maps[name] = applied({"metadata": {"name": name, "labels": LABELS}, "data": {"Corefile": corefile}})
        volume = {"configMap": {"name": name, "items": [{"key": "Corefile", "path": "Corefile"}]}}
        template = {"metadata": {"annotations": {"checksum/config": "old"}}, "spec": {"volumes": [volume]}}
        cluster.workloads[name] = applied({"metadata": {"name": name}, "spec": {"template": template}})
    return cluster


def run(cluster, table=TABLE, rows=None, **request):
    return cluster.run(table, kubespray_inventory=True, kubespray_rows=(rows or table).rstrip("\n"), **request)


def test_the_label_alone_is_no_sign_of_kubespray(cluster):
    assert (cluster.run().findings, "192.0.2.1 n1" in cluster.corefile) == ([], True)


@pytest.mark.parametrize("sign", ["inventory", "pod"])
def test_without_our_lookup_nothing_is_written_and_the_fix_has_the_line_and_the_command(cluster, sign):
    cluster.pods[0]["metadata"]["annotations"] = {"createdby": "kubespray"} if sign == "pod" else {}
    (finding,) = cluster.run(kubespray_inventory=sign == "inventory").findings

    assert (finding.kind, cluster.writes) == ("dns_owned", [])
    assert """dns_etchosts: "{{ lookup('kubehosts.cluster.table') }}\"""" in finding.fix
    assert "cluster.yml" in finding.fix


def test_with_our_lookup_both_get_what_kubespray_would_render(cluster):
    assert (run(cluster, present=None).findings, cluster.writes) == ((), [])
    assert (run(cluster, check=True).changed, kinds(run(cluster, audit=True))) == (True, ["dns_drift"])
    assert cluster.corefile == block()

    assert run(cluster).findings == []

    assert cluster.maps["coredns"]["data"] == {"Corefile": block(*STANZA), "hosts": TABLE}
    assert cluster.maps["nodelocaldns"]["data"] == {"Corefile": REVERSE + block(*STANZA), "hosts": TABLE}
    for documents, part in ((cluster.maps, "data"), (cluster.workloads, "spec")):
        assert all(json.loads(one["metadata"]["annotations"][APPLIED])[part] == one[part] for one in documents.values())
    template = cluster.workloads["coredns"]["spec"]["template"]
    assert template["spec"]["volumes"][0]["configMap"]["items"][1:] == [{"key": "hosts", "path": "hosts"}]
    manifest = [
        *("---", "apiVersion: v1", "kind: ConfigMap", "metadata:", "  name: coredns", "  namespace: kube-system"),
        *("  labels:", "      addonmanager.kubernetes.io/mode: EnsureExists", "data:", "  Corefile: |"),
        *(f"    {line}" for line in block(*STANZA).splitlines()),
        *("  hosts: |", *(f"    {line}" for line in TABLE.splitlines()), ""),
    ]
    assert template["metadata"]["annotations"] == {
        "checksum/config": hashlib.sha1("\n".join(manifest).encode()).hexdigest()
    }
    assert (run(cluster).changed, cluster.writes, run(cluster, audit=True).findings) == (False, [], [])


def test_unset_the_rows_follow_but_a_kept_name_stays_and_the_loss_limit_applies(cluster):
    run(cluster)
    rows = TABLE.replace("192.0.2.2 n2", "192.0.2.4 n4")
    assert run(cluster, TABLE + "192.0.2.4 n4\n", rows, present=None).findings == []
    assert cluster.maps["nodelocaldns"]["data"]["hosts"] == f"{rows}192.0.2.2 n2\n"
    assert (kinds(run(cluster, "192.0.2.1 n1\n")), cluster.writes) == (["loss_guard"], [])


def test_a_node_that_left_the_inventory_keeps_all_its_names_run_after_run_and_costs_no_restart(cluster):
    gone, others = "192.0.2.9 n9.cluster.local n9\n", TABLE + "192.0.2.4 n4\n"
    hold = Hold(["n9"])
    run(cluster, gone + TABLE)
    assert (run(cluster, hold=hold).changed, cluster.writes) == (False, [])

    assert [run(cluster, others, hold=hold).changed for _ in range(2)] == [True, False]
    assert cluster.maps["coredns"]["data"]["hosts"] == others + gone


def test_a_second_stanza_is_never_added(cluster):
    cluster.maps["nodelocaldns"]["data"]["Corefile"] = theirs("192.0.2.80 wiki")
    assert (kinds(run(cluster)), cluster.writes) == (["dns_refused"], [])
