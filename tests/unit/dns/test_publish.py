"""The stage's decisions, against an API in memory and pods that serve whatever Corefile they last loaded."""

import re

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.table import DISTRIBUTIONS
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns import answers
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.query import Reply
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.store import RECORD
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.hold import Hold

from tests.support.corefiles import as_release_1_1_wrote, block, theirs, without_comments
from tests.support.dns_cluster import PODS, TABLE, kinds, pod


def test_the_record_comes_first_a_rerun_writes_nothing_and_removal_leaves_no_trace(cluster):
    first = cluster.run()
    assert (first.changed, first.pods, first.names, cluster.writes) == (True, 2, 3, [RECORD, "coredns"])
    assert cluster.maps[RECORD]["data"] == {"format_version": "1", "entries": TABLE}
    assert (cluster.run().changed, cluster.run(audit=True).findings, cluster.writes) == (False, [], [])

    assert kinds(cluster.run("", present=False, audit=True)) == ["dns_drift"]
    assert cluster.run(present=False).changed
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
    own = block("hosts {", "192.0.2.1 n1", "fallthrough", "}")
    cluster.on_write = lambda name: name == "coredns" and cluster.corefile == block() and cluster.edit(own)

    assert cluster.run().findings == []
    cluster.run("", present=False)
    assert cluster.corefile == own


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
        if cluster.writes == [RECORD, "coredns"] and not cluster.stuck:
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
    assert finding.detail == f"the pod {PODS[1]} answers NXDOMAIN for n3 instead of 192.0.2.3."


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
        (lambda cluster: cluster.put(RECORD, {"format_version": "3"}), "has the format '3'"),
    ],
)
def test_refusals_come_before_any_write(cluster, harm, cause):
    harm(cluster)
    (finding,) = cluster.run().findings
    assert (finding.kind, cause in finding.detail, cluster.writes) == ("dns_refused", True, [])


def test_the_loss_guard_applies_and_a_host_that_is_not_known_keeps_its_entry(cluster):
    cluster.run()
    assert (kinds(cluster.run("192.0.2.1 n1\n")), cluster.writes) == (["loss_guard"], [])
    assert not cluster.run("192.0.2.1 n1\n", hold=Hold(["n2", "n3"])).changed
    assert cluster.run("192.0.2.1 n1\n", exempt_from_max_loss=["n2"]).changed


@pytest.mark.parametrize(
    ("metadata", "owner", "remedy"),
    [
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


@pytest.mark.parametrize(
    ("cached", "table", "found"),
    [
        ("192.0.2.1 n1.cluster.local\n", "192.0.2.1 n1.cluster.local n1\n", []),
        ("192.0.2.1 n1.cluster.local\n", "192.0.2.1 n1.cluster.local n1 alias\n", ["dns_cache"]),
        ("", "192.0.2.1 n1.k.test n1\n", ["dns_cache"]),
        (None, "192.0.2.1 n1.cluster.local n1\n", ["dns_cache"]),
    ],
)
def test_a_node_local_cache_is_named_only_if_a_pods_search_list_does_not_find_a_name(cluster, cached, table, found):
    cluster.caches = [pod("192.0.2.11", "-localip", "127.0.0.53,10.96.0.10", "-conf", "/etc/Corefile")]
    assert cluster.run(table).findings == []
    cluster.stuck["127.0.0.53"] = cached
    assert kinds(cluster.run(table)) == found


def test_unset_and_without_our_rows_it_reads_two_config_maps_and_does_nothing(cluster):
    cluster.edit("{ unreadable")
    assert (cluster.run(present=None).findings, len(cluster.reads), cluster.writes) == ((), 2, [])


@pytest.mark.parametrize("lost", ["nothing", "comments", "record"])
def test_unset_our_rows_get_the_table_and_are_audited(cluster, lost):
    cluster.run()
    if lost == "comments":
        cluster.edit(without_comments(cluster.corefile))
    if lost == "record":
        del cluster.maps[RECORD]
    moved = TABLE.replace(".3 ", ".33 ")

    assert kinds(cluster.run(moved, present=None, audit=True)) == ["dns_drift"]
    assert (cluster.run(moved, present=None).findings, "192.0.2.33 n3" in cluster.corefile) == ([], True)


def test_unset_rows_that_somebody_took_out_stay_out(cluster):
    cluster.run()
    cluster.edit(block())
    assert (cluster.run(present=None).findings, cluster.writes) == ((), [])


@pytest.mark.parametrize("check", [False, True])
def test_a_name_that_a_template_answers_for_is_reported_and_the_others_are_published(cluster, monkeypatch, check):
    cluster.edit(block("template IN A lab.test {", "answer x", "}"))

    def ask(server, port, name, ipv6):
        return Reply(frozenset(["192.0.2.99"])) if name.endswith("lab.test") else cluster.ask(server, port, name, ipv6)

    monkeypatch.setattr(answers, "ask", ask)
    result = cluster.run("192.0.2.1 n1.lab.test n1\n", check=check)

    assert (kinds(result), result.changed, " n1 " in cluster.corefile) == (["dns_conflict"], True, not check)
    assert "`template IN A lab.test` on line 4" in result.findings[0].detail
    assert "answers 192.0.2.99 for n1.lab.test instead of 192.0.2.1" in result.findings[0].detail


@pytest.mark.parametrize("strip", [str, without_comments])
def test_what_release_1_1_stored_is_taken_over_in_one_write_that_has_every_name(cluster, strip):
    table = f"{TABLE}fd00::11 n1\n"
    cluster.edit(strip(as_release_1_1_wrote(*table.splitlines())))
    cluster.put(RECORD, {"format_version": "1", "entries": table})

    result = cluster.run(table, present=None)

    assert (result.findings, result.names, cluster.writes) == ([], 3, ["coredns"])
    assert ("no_reverse" in cluster.corefile, "fd00:0::11 n1" in cluster.corefile) == (True, True)
    cluster.run("", present=False)
    assert (cluster.corefile, list(cluster.maps)) == (block(), ["coredns"])


def test_options_that_we_add_to_the_users_stanza_are_recorded_and_go_with_our_lines(cluster):
    cluster.edit(theirs("192.0.2.80 wiki"))
    cluster.run()
    assert cluster.maps[RECORD]["data"] == {"format_version": "2", "entries": TABLE, "options": "no_reverse\nttl 30\n"}

    cluster.edit(without_comments(cluster.corefile))
    assert (cluster.run().changed, cluster.writes) == (False, [])
    cluster.run("", present=False)
    assert cluster.corefile == theirs("192.0.2.80 wiki")
