"""The cluster's Nodes and the hosts' facts decide where the inventory only guesses."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.settings import restart_pause
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.values import Variables

from tests.support.deciding import decided
from tests.support.planning import A, B, C, numbered, plan

PUBLIC = "203.0.113.15"
KUBESPRAY = {"kube_control_plane": ["n"]}
NO_DOMAIN = {"etchosts_domain": "false"}


def written(made, old="", **observed):
    """The table, where a control plane had the lines `old`."""
    decision = decided(made, old, **observed)
    assert (made.errors, decision.findings, decision.refusals) == ([], [], [])
    return decision.table.block().splitlines()


def host(route=None, *interfaces):
    facts = {"default_ipv4": {"address": route} if route else {}, "all_ipv4_addresses": list(interfaces)}
    return {"ansible_host": PUBLIC, "ansible_facts": facts}


@pytest.mark.parametrize(
    ("groups", "variables", "node", "wanted"),
    [
        (KUBESPRAY, host(A, A), None, A),
        (KUBESPRAY, host(A, A, PUBLIC), None, A),
        (KUBESPRAY, host(None, A), None, PUBLIC),
        (KUBESPRAY, host(None, A), [A], A),
        (KUBESPRAY, {"ansible_host": PUBLIC}, [PUBLIC], PUBLIC),
        (KUBESPRAY, {**host(A, A), "ip": B}, [A], B),
        ({}, host(A, A), None, PUBLIC),
        ({}, host(B, A, B), [A], A),
        ({}, host(A, A, PUBLIC), [A], PUBLIC),
        # The Node is that of a machine that has been replaced, or it lies.
        ({}, host(B, B), [A], PUBLIC),
    ],
)
def test_the_address_that_ansible_connects_to_is_the_last_resort(groups, variables, node, wanted):
    made = plan({"n": variables}, groups, NO_DOMAIN, nodes={"n": node} if node else {})

    assert (written(made, f"{C} n"), made.needs_facts) == ([f"{wanted} n"], {})


def test_a_default_route_that_hosts_share_is_not_used():
    hosts = {name: {**host("10.0.2.15"), "ansible_host": address} for name, address in (("n", A), ("w", B))}

    assert written(plan(hosts, {**KUBESPRAY, "kube_node": ["w"]}, NO_DOMAIN)) == [f"{A} n", f"{B} w"]


@pytest.mark.parametrize(
    ("groups", "variables", "options", "without_a_line"),
    [
        (KUBESPRAY, {"ansible_host": PUBLIC}, {}, PUBLIC),
        ({}, {"ansible_host": PUBLIC}, {"nodes": {"n": [B]}}, B),
        ({}, host(A, A), {"answers": {"api_is_down": True}}, PUBLIC),
    ],
)
def test_a_guess_that_cannot_be_checked_moves_no_line(groups, variables, options, without_a_line):
    made = plan({"n": variables}, groups, NO_DOMAIN, **options)

    assert (written(made, f"{A} n"), written(made)) == ([f"{A} n"], [f"{without_a_line} n"])


def test_a_hypervisor_beside_groups_that_name_both_roles_is_only_listed():
    groups = {"proxmox_nodes": ["pve1"], "tag_k8s_master": ["cp1"], "tag_k8s_worker": ["w1"]}

    selection = plan(numbered("pve1", "cp1", "w1"), groups).selection

    assert (selection.nodes, selection.listed_only()) == (["cp1", "w1"], ["pve1"])


@pytest.mark.parametrize(
    ("more", "seconds"),
    [
        ({}, 35),
        ({"loadbalancer_apiserver_type": "nginx"}, 5),
        ({"loadbalancer_apiserver": {"address": A}}, 5),
        ({"loadbalancer_apiserver": {"address": A}, "loadbalancer_apiserver_localhost": True}, 35),
        ({"rolling_restart_pause": 0}, 0),
    ],
)
def test_a_roll_waits_for_kubesprays_haproxy(more, seconds):
    assert restart_pause(Variables({"loadbalancer_apiserver_type": "haproxy", **more})) == seconds
