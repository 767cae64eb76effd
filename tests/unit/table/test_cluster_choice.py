"""Which hosts etchosts_cluster leaves, and how the rest of the inventory is then read."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._ansible.play_patterns import host_patterns
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.cluster_choice import choose_cluster
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.values import Variables

GROUPS = {
    "all": ["p1", "p2", "l1", "l2", "nfs"],
    "prod": ["p1", "p2"],
    "lab": ["l1", "l2"],
    "kube_control_plane": ["p1"],
    "server": ["l1"],
    "calico_rr": [],
}
ON_EACH_GROUP = {"p1": "prod,nfs", "p2": "prod,nfs", "l1": "lab,nfs", "l2": ["nfs", "lab"]}


def choose(on_hosts, hosts_in_run=GROUPS["all"], **overrides):
    hosts = {host: Variables({"etchosts_cluster": on_hosts.get(host)}) for host in GROUPS["all"]}
    return choose_cluster(host_patterns(GROUPS), Variables(overrides), hosts, hosts_in_run)


@pytest.mark.parametrize(
    ("pattern", "hosts"), [("lab", "l1 l2"), ("l*", "l1 l2"), ("all:!prod", "l1 l2 nfs"), ("lab, NFS", "l1 l2 nfs")]
)
def test_it_is_a_host_pattern_and_the_plays_outranks_the_inventorys(pattern, hosts):
    assert sorted(choose(ON_EACH_GROUP, etchosts_cluster=pattern).hosts) == hosts.split()


@pytest.mark.parametrize("value", [None, "all"])
def test_by_default_it_is_the_whole_inventory(value):
    assert choose({"l1": value}).narrow(GROUPS) == GROUPS


def test_another_clusters_groups_are_gone_and_not_just_empty():
    narrowed = choose({"l1": "lab"}, ["l2"]).narrow(GROUPS)
    assert narrowed == {"all": ["l1", "l2"], "lab": ["l1", "l2"], "server": ["l1"], "calico_rr": []}


@pytest.mark.parametrize("hosts_in_run", [["l2"], ["l1", "nfs", "localhost"]])
def test_the_runs_hosts_choose_between_clusters(hosts_in_run):
    assert choose(ON_EACH_GROUP, hosts_in_run).pattern == "lab,nfs"


@pytest.mark.parametrize("hosts_in_run", [["l1", "p1"], ["nfs"], ["localhost"]])
def test_hosts_that_fit_both_or_neither_choose_nothing(hosts_in_run):
    cluster = choose(ON_EACH_GROUP, hosts_in_run)
    assert (cluster.narrow(GROUPS)["all"], "a run serves one cluster" in cluster.errors[0].detail) == ([], True)


@pytest.mark.parametrize("value", ["", [], "lab,typo", "calico_rr", "lab:&prod", 5, "{{ undefined }}"])
def test_an_unusable_value_leaves_nobody_and_never_everybody(value):
    cluster = choose({"l1": value})
    assert (cluster.narrow(GROUPS)["all"], len(cluster.errors)) == ([], 1)
