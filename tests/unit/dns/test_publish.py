"""The stage's decisions, against an API in memory and pods that serve whatever Corefile they last loaded."""

import json
import re

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.table import DISTRIBUTIONS, KUBEADM
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns import checks, query
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.objects import RECORD, Objects
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.publish import Publisher
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.records import DnsRequest
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.keep import Keep
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.syntax import mappings
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.client import Answer, Api

from tests.support.corefiles import block

TABLE = "192.0.2.1 n1\n192.0.2.2 n2\n192.0.2.3 n3\n"
PODS = ("10.244.0.2", "10.244.0.3")


def pod(address, *arguments):
    spec = {"containers": [{"args": arguments}], "volumes": [{"configMap": {"name": "coredns"}}]}
    status = {"podIP": address, "conditions": [{"type": "Ready", "status": "True"}]}
    return {"metadata": {"name": address}, "spec": spec, "status": status}


class Cluster:
    def __init__(self):
        self.maps, self.writes, self.caches = {}, [], []
        self.pods = [pod(address) for address in PODS]
        # What a server has, if it does not follow the ConfigMap. None is silence.
        self.stuck = {}
        self.on_write = lambda name: None
        self.put("coredns", {"Corefile": block(), "other": "kept"})

    @property
    def corefile(self):
        return self.maps["coredns"]["data"]["Corefile"]

    def put(self, name, data, **metadata):
        version = self.maps.get(name, {}).get("metadata", {}).get("resourceVersion", 0) + 1
        self.maps[name] = {"metadata": {**metadata, "name": name, "resourceVersion": version}, "data": data}

    def edit(self, text, **metadata):
        self.put("coredns", {**self.maps["coredns"]["data"], "Corefile": text}, **metadata)

    def get(self, _address, _port, path, _timeout):
        if "labelSelector" in path:
            found = {"items": self.caches if "nodelocaldns" in path else self.pods}
        else:
            found = self.maps.get(path.rpartition("/")[2])
        return Answer(200 if found else 404, json.dumps(found).encode())

    def send(self, method, _address, _port, path, _timeout, body):
        name = body["metadata"]["name"] if method != "DELETE" else path.rpartition("/")[2]
        self.on_write(name)
        known = self.maps.get(name, {}).get("metadata", {}).get("resourceVersion")
        if (body.get("preconditions") or body["metadata"]).get("resourceVersion") != known:
            return Answer(409, b"conflict")
        self.writes.append(name)
        self.maps.pop(name) if method == "DELETE" else self.put(name, body["data"])
        return Answer(200, b"{}")

    def addresses(self, server, _port, name, _ipv6):
        text = self.stuck.get(server, self.corefile)
        known = f"10.96.0.1 kubernetes.default.svc.cluster.local\n{text}" if text is not None else ""
        return mappings(known.encode()).get(name, set())

    def run(self, table=TABLE, distribution=KUBEADM, check=False, **request):
        self.writes.clear()
        request = DnsRequest(table=table, timeout=0.05, **request)
        return Publisher(Objects(Api(self, "", 0)), distribution, request, check).run()


@pytest.fixture
def cluster(monkeypatch):
    cluster = Cluster()
    monkeypatch.setattr(query, "addresses", cluster.addresses)
    monkeypatch.setattr(checks, "INTERVAL", 0.01)
    return cluster


def kinds(result):
    return [finding.kind for finding in result.findings]


def test_the_record_comes_first_a_rerun_writes_nothing_and_removal_leaves_no_trace(cluster):
    first = cluster.run()
    assert (first.changed, first.pods, first.names, cluster.writes) == (True, 2, 3, [RECORD, "coredns"])
    assert cluster.maps[RECORD]["data"] == {"format_version": "1", "entries": TABLE}
    assert (cluster.run().changed, cluster.run(audit=True).findings, cluster.writes) == (False, [], [])

    assert kinds(cluster.run("", present=False, audit=True)) == ["dns_drift"]
    assert cluster.run("", present=False).changed
    assert {name: one["data"] for name, one in cluster.maps.items()} == {
        "coredns": {"Corefile": block(), "other": "kept"}
    }


def test_removal_asks_nothing_of_a_corefile_that_never_had_our_lines(cluster):
    cluster.edit("{ unreadable")
    cluster.pods = []
    assert (cluster.run("", present=False).findings, cluster.writes) == ((), [])


def test_check_mode_writes_nothing(cluster):
    assert (cluster.run(check=True).changed, cluster.writes) == (True, [])


def test_a_line_like_ours_that_somebody_adds_first_is_theirs(cluster):
    theirs = block("hosts {", "192.0.2.1 n1", "fallthrough", "}")
    cluster.on_write = lambda name: name == "coredns" and cluster.corefile == block() and cluster.edit(theirs)

    assert cluster.run().findings == []
    cluster.run("", present=False)
    assert cluster.corefile == theirs


def test_a_writer_who_always_comes_first_ends_the_tries(cluster):
    cluster.on_write = lambda name: cluster.edit(block())
    assert (kinds(cluster.run()), cluster.corefile) == (["dns_failed"], block())


def test_a_run_that_dies_after_either_write_leaves_no_stale_entry(cluster):
    cluster.run()

    def die(name):
        if "coredns" in cluster.writes:
            raise KeyboardInterrupt

    cluster.on_write = die
    with pytest.raises(KeyboardInterrupt):
        cluster.run(TABLE.replace("n3", "n4"))
    cluster.on_write = lambda name: None
    cluster.edit(re.sub(" #.*", "", cluster.corefile))

    assert cluster.run().findings == []
    assert (cluster.maps[RECORD]["data"]["entries"], "n4" in cluster.corefile) == (TABLE, False)


@pytest.mark.parametrize("stuck", [block(), None], ids=["old file", "silent"])
def test_one_pod_that_does_not_follow_has_our_change_undone_on_the_current_text(cluster, stuck):
    cluster.run("192.0.2.1 n1\n")
    before = cluster.corefile
    real = cluster.send

    def send(*arguments):
        answer = real(*arguments)
        if cluster.writes == [RECORD, "coredns"]:
            cluster.stuck[PODS[1]] = stuck
            cluster.edit(cluster.corefile + "# theirs\n")
        return answer

    cluster.send = send
    result = cluster.run()

    assert (kinds(result), result.changed, cluster.corefile) == (["dns_failed"], False, before + "# theirs\n")
    assert PODS[1] in result.findings[0].detail
    assert cluster.maps[RECORD]["data"]["entries"] == "192.0.2.1 n1\n"


def test_an_audit_asks_every_pod(cluster):
    cluster.run()
    cluster.stuck[PODS[1]] = TABLE.replace("n3", "other")
    (finding,) = cluster.run(audit=True).findings
    assert finding.detail == f"the pod {PODS[1]} lacks n3 (192.0.2.3)."


def test_a_removed_name_that_upstream_still_gives_is_reported_and_not_put_back(cluster):
    cluster.run()
    cluster.stuck[PODS[0]] = TABLE
    assert kinds(cluster.run(TABLE.replace("192.0.2.3 n3\n", ""))) == ["dns_conflict"]
    assert "n3" not in cluster.corefile


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda cluster: cluster.pods.clear(), "no pod"),
        (lambda cluster: cluster.pods[0]["status"].pop("conditions"), "not ready"),
        (lambda cluster: cluster.stuck.update({PODS[1]: None}), "does not answer"),
        (lambda cluster: cluster.put("coredns", {"Corefile": block(), "big": "x" * (2**20 - 100)}), "the limit is"),
        (lambda cluster: cluster.put(RECORD, {"format_version": "2"}), "has the format '2'"),
    ],
)
def test_refusals_come_before_any_write(cluster, harm, cause):
    harm(cluster)
    (finding,) = cluster.run().findings
    assert (finding.kind, cause in finding.detail, cluster.writes) == ("dns_refused", True, [])


def test_the_loss_guard_applies_and_a_host_that_is_not_known_keeps_its_entry(cluster):
    cluster.run()
    assert (kinds(cluster.run("192.0.2.1 n1\n")), cluster.writes) == (["loss_guard"], [])
    assert not cluster.run("192.0.2.1 n1\n", keeps=[Keep("n2", ["n2"], (), 1), Keep("n3", ["n3"], (), 1)]).changed
    assert cluster.run("192.0.2.1 n1\n", exempt_from_max_loss=["n2"]).changed


@pytest.mark.parametrize(
    ("metadata", "owner", "remedy"),
    [
        ({"labels": {"addonmanager.kubernetes.io/mode": "EnsureExists"}}, "Kubespray", "dns_etchosts"),
        ({"labels": {"addonmanager.kubernetes.io/mode": "Reconcile"}}, "The add-on manager", "manifest"),
        ({"labels": {"app.kubernetes.io/managed-by": "Helm"}}, "Helm", "servers"),
        ({"annotations": {"argocd.argoproj.io/tracking-id": "dns"}}, "Argo CD", "repository"),
        ({"managedFields": [{"manager": "kustomize-controller"}]}, "Flux", "repository"),
        ({"ownerReferences": [{"kind": "DNS"}]}, "An operator", "resource"),
    ],
)
def test_an_owner_is_gone_through_and_is_enough_once_it_has_the_rows(cluster, metadata, owner, remedy):
    cluster.edit(block(), **metadata)
    (finding,) = cluster.run().findings
    assert (finding.kind, finding.detail.startswith(owner), remedy in finding.fix) == ("dns_owned", True, True)

    cluster.stuck = dict.fromkeys(PODS, TABLE)
    assert (cluster.run().findings, cluster.maps.keys(), cluster.corefile) == ([], {"coredns"}, block())


@pytest.mark.parametrize("distribution", DISTRIBUTIONS, ids=lambda one: one.name)
def test_only_where_an_edit_lasts_is_one_made(cluster, distribution):
    lasts = distribution.name in ("kubeadm", "microk8s", "")
    assert kinds(cluster.run(distribution=distribution)) == ["dns_owned"] * (not lasts)
    assert bool(cluster.writes) is lasts


@pytest.mark.parametrize(("cached", "found"), [("192.0.2.1 n1.cluster.local\n", ["dns_cache"]), (None, ["dns_cache"])])
def test_a_node_local_cache_that_keeps_names_from_pods_is_named(cluster, cached, found):
    table = "192.0.2.1 n1.cluster.local n1\n"
    cluster.caches = [pod("192.0.2.11", "-localip", "127.0.0.53,10.96.0.10", "-conf", "/etc/Corefile")]
    assert cluster.run(table).findings == []
    cluster.stuck["127.0.0.53"] = cached
    assert kinds(cluster.run(table)) == found
