"""A wrong inventory, or an API that is down, costs no Ready Node its name. tests/simulation has many more cases."""

from tools.lab import workloads
from tools.lab.cluster import CONTROL_PLANES, CP1, W1, W2, W3
from tools.lab.observe import resolves
from tools.lab.workloads import Pod

NOBODYS = "10.98.0.121"


def test_a_mistyped_address_is_refused_before_any_write_and_a_second_interface_is_not(triple):
    (pod,) = triple.start(Pod("app", W1, host_network=False))
    triple.host_variables[W1.name]["ip"] = NOBODYS
    before = triple.state()

    refused = triple.scale()

    assert (refused.rc, refused.kinds("error"), triple.state()) == (2, {"name_in_use"}, before)
    assert f"has w1 Ready at {W1.address}" in refused.findings("name_in_use")[0]["detail"]

    # The operator insists. The connections that the apiservers have would hide that the name is broken.
    assert {triple.kubectl("logs", pod.name, via=via) for via in CONTROL_PLANES} == {"hello\n"}
    confirmed = triple.scale("--skip-tags", "restart", etchosts_confirm=f"w1@{NOBODYS}")
    assert (confirmed.rc, resolves(CP1, W1.name)) == (2, NOBODYS)
    assert confirmed.findings("apiserver_cannot_reach")[0]["nodes"] == ["cp1", "cp2", "cp3"]

    triple.host_variables[W1.name]["ip"] = "10.98.0.122"
    W1.run("ip address add 10.98.0.122/16 dev eth0")
    assert (triple.scale("--skip-tags", "restart").rc, resolves(CP1, W1.name)) == (0, "10.98.0.122")


def test_a_node_that_the_inventory_lacks_keeps_its_line_while_no_apiserver_can_be_asked(triple):
    triple.nodes.remove(W1)
    triple.groups = {"kube_control_plane": CONTROL_PLANES}

    with workloads.apiservers_refusing(CONTROL_PLANES):
        blind = triple.scale()

    assert (blind.rc, "api_unavailable" in blind.kinds("error"), blind.report["nodes"]["changed"]) == (2, True, [])
    assert "w1" in blind.findings("removal_waits")[0]["detail"]

    # A control plane that has lost the line gets it from the others.
    workloads.edit_hosts(CP1, f"/^{W1.address} /d")
    assert triple.scale().rc == 0
    assert {resolves(node, W1.name) for node in CONTROL_PLANES} == {W1.address}


def test_a_limited_run_from_an_old_checkout_only_adds_names_for_the_others(three):
    three.variables.update(etchosts_follow_cluster=True, etchosts_hosts="all", etchosts_max_loss="34%")
    for number in range(8):
        three.extra_names[f"name-{number}"] = f"192.0.2.{100 + number}"
    three.groups = {"kube_control_plane": CONTROL_PLANES, "kube_node": [W1], "others": [W2]}
    assert three.scale("--skip-tags", "restart").rc == 0
    three.extra_names.clear()
    three.groups = {**three.groups, "others": [W3]}

    dry, real = three.scale("--limit", W1.name, "--check"), three.scale("--limit", W1.name)

    for result in (dry, real):
        assert [change["names"][0] for change in result.report["stored_table"]["added"]] == [W3.name]
        assert (result.report["stored_table"]["removed"], result.kinds("warning") >= {"removal_waits"}) == ([], True)
    for node in three.nodes:
        assert [resolves(node, name) for name in ("name-7", "w2", "w3")] == ["192.0.2.107", W2.address, W3.address]
