"""What the apiservers say, held against the inventory."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._control.records import ClusterInfo, KubeletCheck
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.cluster_checks import need_for_names
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.run import TaskResult

from tests.support.reporting import CONTROL_PLANE, hosts, report, visited

GROUPS = {"masters": ["n0"], "workers": ["n1"]}


def node(name, address, status="ok", ready=True, **more):
    return KubeletCheck(name, [address], ready, name, status, **more)


def verified(*others, groups=GROUPS, **inventory):
    """Report a run on n0 and n1, in which n0's apiserver knows itself and the other Nodes."""
    check = ClusterInfo(True, address_types=["Hostname"], nodes=[node("n0", "10.0.0.0"), *others])
    results = {"n0": [visited(CONTROL_PLANE), TaskResult(["check_apiserver"], check=check)], "n1": [visited()]}
    return report(hosts(2) | {"n1": {"access_ip": "10.0.0.1", "ip": "192.0.2.50"}} | inventory, results, groups)


@pytest.mark.parametrize(
    ("second", "kinds", "ok"),
    [
        ([node("n1", "10.0.0.1")], set(), True),
        ([node("n1", "192.0.2.50")], set(), True),
        ([], {"node_not_joined"}, True),
        ([node("n1", "10.0.0.1", "down", False)], {"kubelet_down"}, True),
        ([node("n1", "10.0.0.1", "unresolved", False)], {"apiserver_cannot_resolve"}, False),
        ([node("n1", "10.0.0.1", "wrong_node", answered_by="n0")], {"apiserver_wrong_kubelet"}, False),
        ([node("n1", "10.0.0.1", "bad_certificate")], {"kubelet_certificate_rejected"}, False),
        ([node("n1", "10.0.0.7")], {"node_address_mismatch"}, True),
        ([node("x", "10.0.0.1", "unresolved")], {"node_name_mismatch", "apiserver_cannot_resolve"}, False),
        ([node("n1", "10.0.0.1"), node("gone", "10.0.0.8", "unresolved", False)], {"node_not_in_inventory"}, True),
    ],
)
def test_only_a_name_that_should_lead_to_its_node_fails_the_run(second, kinds, ok):
    made = verified(*second)
    assert ({finding["kind"] for finding in made["findings"]}, made["ok"]) == (kinds, ok)


@pytest.mark.parametrize("error", ["The time ran out before its turn.", "HTTP 403, cannot get resource nodes/proxy"])
def test_a_kubelet_that_was_not_checked_is_reported_with_the_real_cause(error):
    (finding,) = verified(node("n1", "10.0.0.1", "unchecked", error=error, out_of_time="time" in error))["findings"]
    assert finding["severity"] == ("error" if "time" in error else "warning")
    assert finding["detail"].endswith(f"n1: {error.rstrip('.')}.")


@pytest.mark.parametrize("variable", ["ansible_host", "ip", "etchosts_address", "node_ip"])
def test_a_wrong_address_is_blamed_on_the_variable_that_gave_it(variable):
    (finding,) = verified(node("n1", "10.0.0.1"), n1={variable: "10.0.0.9"})["findings"]
    assert f"(from {variable})" in finding["detail"]
    assert f"correct {variable} in the inventory" in finding["fix"]


def test_a_node_that_etchosts_nodes_keeps_out_fails_the_run():
    others = node("n1", "10.0.0.1"), node("g", "10.0.0.5")
    (finding,) = verified(*others, groups={**GROUPS, "etchosts_nodes": ["n0", "n1"]}, g={"ip": "10.0.0.5"})["findings"]
    assert (finding["kind"], finding["severity"], finding["nodes"]) == ("left_out", "error", ["g"])


@pytest.mark.parametrize(("address", "blamed"), [("10.0.0.1", False), ("10.0.0.9", True)])
def test_the_inventory_is_blamed_for_a_wrong_kubelet_only_if_its_address_is_not_the_nodes(address, blamed):
    findings = verified(node("n1", "10.0.0.1", "wrong_node", answered_by="n0"), n1={"ip": address})["findings"]
    (fix,) = [finding["fix"] for finding in findings if finding["kind"] == "apiserver_wrong_kubelet"]
    assert (fix.startswith("correct the address"), fix.endswith("-e etchosts_on_conflict=remove")) == (blamed, True)


@pytest.mark.parametrize(
    ("target", "uses", "wanted"),
    [("10.0.0.1", [], []), ("n1", [], ["kubelets by name"]), ("10.0.0.1", ["etcd's members (a)"], ["etcd's members"])],
)
def test_the_need_for_names_comes_from_what_the_apiservers_dial(target, uses, wanted):
    check = ClusterInfo(True, nodes=[KubeletCheck("n1", target=target)], uses_of_names=uses)

    found = need_for_names({"a": check, "b": check, "down": ClusterInfo(False)})

    assert [word in use for word, use in zip(wanted, found, strict=True)] == [True] * len(wanted)
    assert need_for_names({"down": ClusterInfo(False)}) is None
