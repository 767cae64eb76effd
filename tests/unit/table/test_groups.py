"""Which groups hold nodes."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.groups import Role, Strength, hint
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.planning import A, B, C, lines, numbered, plan

ROLES = {
    Role.CONTROL_PLANE: (
        "control_plane controlplane Control-Planes role_master k8s-masters initial_controller k3s_server"
    ),
    Role.WORKER: "k8s-workers kube_worker Workers kubenodes rke2-agent tag_role_worker worker_pool_2",
    Role.OTHER: "k8s_etcd kubernetes k8s",
    None: "db_servers jenkins_agents gpu brains master_db webservers load_balancers ungrouped all main",
}


@pytest.mark.parametrize(("name", "role"), [(name, role) for role, names in ROLES.items() for name in names.split()])
def test_a_group_is_known_by_its_words(name, role):
    found = hint(name)
    assert (found and found.role) == role


@pytest.mark.parametrize(
    ("groups", "nodes", "control_planes"),
    [
        ({"control_plane": "a", "workers": "b"}, "ab", "a"),
        ({"k8s-master": "a", "kube_node": "b", "front": "c"}, "ab", "a"),
        ({"initial_controller": "a", "controller": "b", "workers": "c"}, "abc", "ab"),
        ({"masters": "a", "nodes": "b", "db_servers": "c", "jenkins_agents": "d"}, "ab", "a"),
        ({"masters": "a", "workers": "b", "servers": "c", "agents": "d"}, "ab", "a"),
        ({"masters": "a", "workers": "b", "k8s_gpu": "c", "k8s_workers_2": "d"}, "abd", "a"),
        # With none of the installers' own groups, every listed host is written.
        ({"control": "a", "worker": "b", "db": "c"}, "abcd", "a"),
        ({"brains": "a", "muscle": "b"}, "abcd", ""),
        ({"masters": "a", "workers": "b", "etchosts_nodes": "bc", "etchosts_control_plane": "c"}, "bc", "c"),
        ({"brains": "a", "kubehosts_workers": "b", "kubehosts_discovered": "b"}, "abcd", ""),
    ],
)
def test_layouts(groups, nodes, control_planes):
    selection = plan(numbered(*"abcd"), {name: list(hosts) for name, hosts in groups.items()}).selection
    assert (sorted(selection.nodes), sorted(selection.control_planes)) == (list(nodes), list(control_planes))
    assert sorted(host for hosts in selection.reasons.values() for host in hosts) == list("abcd")


WORDS = st.sampled_from(["k8s", "kube", "master", "workers", "node", "db", "server", "control", "plane", "etcd", "2"])
NAMES = st.builds(str.join, st.sampled_from(["", "_", "-"]), st.lists(WORDS, min_size=1, max_size=3))
INSTALLERS = {"kube_master", "kube-master", "kube_control_plane", "kube_node", "kube-node"}
INSTALLERS |= {"master", "server", "node", "workers", "etcd"}


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.dictionaries(NAMES, st.lists(st.sampled_from("abcd"), min_size=1, unique=True), max_size=3))
def test_words_only_ever_add_to_what_the_installers_names_give(groups):
    named = {host for name in INSTALLERS & groups.keys() for host in groups[name]}
    roles = {
        found.role for name in groups if groups[name] and (found := hint(name)) and found.strength > Strength.GENERIC
    }
    both_roles = roles >= {Role.CONTROL_PLANE, Role.WORKER}
    assert set(plan(numbered(*"abcd"), groups).selection.nodes) >= (named or (set() if both_roles else set("abcd")))


@pytest.mark.parametrize(
    ("nodes", "written"), [({"g": [C]}, ["m", "w", "g"]), ({"g": [A]}, ["m", "w"]), ({"other": [C]}, ["m", "w"])]
)
@pytest.mark.parametrize("uninstalling", [False, True])
def test_a_listed_host_is_a_node_if_a_node_has_its_name_and_its_address(nodes, written, uninstalling):
    groups = {"masters": ["m"], "workers": ["w"], "gpu": ["g"]}
    assert (
        plan(numbered("m", "w", "g", "db"), groups, nodes=nodes, uninstalling=uninstalling).selection.nodes == written
    )


def test_the_cluster_does_not_outrank_etchosts_nodes():
    made = plan(numbered("m", "g"), {"etchosts_nodes": ["m"]}, nodes={"g": [B]})
    assert (made.selection.nodes, made.kept_out) == (["m"], ["g"])


def test_a_node_that_is_also_the_bastion_or_the_controller_is_listed_under_its_real_name():
    hosts = {"localhost": {"ip": A, "ansible_facts": {"nodename": "Solo"}}, "gate": {"ip": B}}
    groups = {"kube_master": ["localhost"], "kube_node": ["gate"], "bastion": ["gate"]}
    assert lines(hosts, groups) == [f"{B} gate", f"{A} solo"]


@pytest.mark.parametrize("name", ["control", "controller"])
@pytest.mark.parametrize("host", [{"localhost": {}}, {"laptop": {"ansible_host": "localhost"}}, {"bastion": {"ip": C}}])
@pytest.mark.parametrize("group", ["k3s_cluster", "brains"])
def test_a_generic_word_never_makes_a_node_of_ansibles_own_machine(name, host, group):
    selection = plan(numbered("a") | host, {name: list(host), group: ["a"]}).selection
    assert (selection.nodes, selection.control_planes) == (["a"], [])
