"""Hosts that are not written: other groups' hosts, Windows nodes, and whatever else an inventory has."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.summary import summary

from tests.support.deciding import decided
from tests.support.planning import A, B, C, errors, lines, numbered, plan
from tests.support.reporting import report

KUBESPRAY = {"kube_control_plane": "a", "kube_node": "b"}
TWO_NODES = {"masters": ["m"], "workers": ["w"]}
NODE_LINES = [f"{A} m", f"{B} w"]


def nodes_of(groups):
    selection = plan(numbered(*"abcd"), {name: list(hosts) for name, hosts in groups.items()}).selection
    return "".join(sorted(selection.nodes)), "".join(selection.control_planes)


@pytest.mark.parametrize(
    ("control_planes", "workers"),
    [
        ("device_roles_k8s_control_plane", "device_roles_k8s_worker"),
        ("tag_Function_kubernetes_master", "tag_Function_kubernetes_node"),
        ("label_app_k3s_server", "label_app_k3s_agent"),
        ("tag_k8s_io_role_master_1", "tag_k8s_io_role_node"),
        ("proxmox_pool_rke2-servers", "proxmox_pool_rke2-agents"),
    ],
)
def test_a_group_that_names_kubernetes_and_a_role_counts_whatever_its_prefix(control_planes, workers):
    groups = {control_planes: "a", workers: "b", "device_roles_database": "c"}
    assert nodes_of({**groups, "device_roles_db_master": "c", "k8s_nfs_server": "d", "tags_k8s": "abcd"}) == ("ab", "a")


@pytest.mark.parametrize("stranger", ["workers", "agent", "master", "server", "nodes", "control_plane"])
@pytest.mark.parametrize(
    "installer", [KUBESPRAY, {"kube-master": "a", "kube-node": "b"}, {"rke2_servers": "a", "rke2_agents": "b"}]
)
def test_beside_an_installers_complete_groups_only_those_that_name_kubernetes_count(installer, stranger):
    assert nodes_of({**installer, stranger: "c", "k8s_workers_2": "d"}) == ("abd", "a")


def test_an_installers_further_groups_still_count():
    assert nodes_of({**KUBESPRAY, "etcd": "c", "calico_rr": "d"}) == ("abcd", "a")


def test_the_summary_says_when_no_group_tells_who_is_a_node():
    note = "NOTE every_host_written: no group says which hosts are nodes, so every listed host is taken for one."
    hosts = numbered("m", "w")

    assert note in summary(report(hosts, {}, {"brains": ["m"]}))
    assert note not in summary(report(hosts, {}, TWO_NODES))


@pytest.mark.parametrize(
    ("host", "variables"),
    [
        ("Core Switch 1", {"ansible_host": C}),
        ("sw1", {"ip": f"{C}/24"}),
        ("sw1", {"ansible_host": "192.0.2.300"}),
        ("sw1", {"ip": C, "etchosts_name": "Core Switch"}),
        ("sw1", {"ip": "{{ undefined }}"}),
        ("W", {"ip": C}),
    ],
)
def test_a_fault_of_a_host_that_is_no_node_is_a_warning(host, variables):
    hosts = {**numbered("m", "w"), host: variables}

    assert lines(hosts, TWO_NODES) == NODE_LINES
    assert [(found.kind, found.host) for found in plan(hosts, TWO_NODES).findings] == [("host_not_listed", host)]


def test_such_a_host_keeps_the_line_that_it_has_while_a_value_is_mistyped():
    made = plan({**numbered("m", "w"), "nfs": {"ip": "192.0.2.O3"}}, TWO_NODES)

    with_line, without = decided(made, f"{C} nfs\n"), decided(made)

    assert with_line.table.hosts.splitlines() == [*NODE_LINES, f"{C} nfs"]
    assert (without.table.hosts.splitlines(), without.findings) == (NODE_LINES, [])


def test_it_loses_only_the_names_that_a_node_or_an_earlier_host_has():
    hosts = {
        **numbered("m", "w"),
        "db": {"ip": C, "etchosts_aliases": "w sql"},
        "db2": {"ip": "192.0.2.4", "etchosts_aliases": "sql"},
    }
    assert lines(hosts, TWO_NODES) == [*NODE_LINES, f"{C} db sql", "192.0.2.4 db2"]


@pytest.mark.parametrize(
    "variables",
    [{"dns_domain": "office.test"}, {"dns_domain": "{{ undefined }}"}, {"etchosts_exclude": 5}, {"etchosts_report": 5}],
)
def test_its_settings_yield_to_the_nodes(variables):
    hosts = {"m": {"ip": A, "dns_domain": "k.test"}, "w": {"ip": B}, "db": {"ip": C, **variables}}
    assert lines(hosts, TWO_NODES) == [f"{A} m.k.test m", f"{B} w.k.test w", f"{C} db.k.test db"]


def test_a_setting_that_only_such_a_host_has_still_counts():
    hosts = {**numbered("m", "w"), "lb": {"ip": C, "loadbalancer_apiserver": {"address": "192.0.2.9"}}}
    assert lines(hosts, TWO_NODES)[-1] == "192.0.2.9 lb-apiserver.kubernetes.local"


@pytest.mark.parametrize(
    ("host", "variables"),
    [
        ("Core Switch 1", {}),
        ("sw1", {"ansible_network_os": "ios"}),
        ("sw1", {"ansible_connection": "ansible.netcommon.httpapi"}),
    ],
)
def test_where_no_group_tells_what_cannot_be_a_node_is_not_taken_for_one(host, variables):
    made = plan({**numbered("m", "w"), host: {"ip": C, **variables}})
    assert (made.errors, made.selection.nodes) == ([], ["m", "w"])


def test_a_node_by_its_group_must_still_have_a_name():
    assert "Set etchosts_name" in errors(numbered("m", "Worker 1"), {"masters": ["m"], "workers": ["Worker 1"]})


@pytest.mark.parametrize(
    "sign",
    [
        {"ansible_connection": "winrm"},
        {"ansible_connection": "ansible.builtin.psrp"},
        {"ansible_connection": "ssh", "ansible_shell_type": "powershell"},
        {"ansible_shell_type": "cmd"},
        {"kubehosts_labels": {"kubernetes.io/os": "windows"}},
        {"ansible_facts": {"os_family": "Windows"}},
    ],
)
@pytest.mark.parametrize("groups", [{"masters": ["m"], "workers": ["win"]}, {"etchosts_nodes": ["m", "win"]}, {}])
def test_a_windows_node_is_listed_and_not_written_even_if_the_cluster_has_it(sign, groups):
    hosts = {"m": {"ip": A}, "win": {"ip": B, **sign}}

    made = plan(hosts, groups, nodes={"m": [A], "win": [B]})

    assert (made.selection.nodes, made.kept_out, lines(hosts, groups)) == (["m"], [], [f"{A} m", f"{B} win"])
    assert [found.host for found in made.findings if found.kind == "windows_node"] == ["win"]
