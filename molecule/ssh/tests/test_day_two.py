"""What operators do to a cluster after it is built, over SSH."""

from concurrent.futures import ThreadPoolExecutor

from tools.lab import nodes, observe
from tools.lab.base import wait_for
from tools.lab.playbooks import follow


def test_an_unprivileged_user_with_become_makes_every_name_resolve(plain, mounted, kubespray, play, resolve):
    everyone = [*plain, mounted]

    result = play("scale.yml", kubespray(everyone), user="ops")

    assert result.rc == 0
    for node in everyone:
        assert resolve(node, *(other.name for other in everyone)) == [other.address for other in everyone]
    assert result.findings("write_fallback")[0]["nodes"] == result.findings("foreign_owner")[0]["nodes"] == ["mounted"]


def test_without_become_nothing_is_written_and_the_error_says_why(plain, kubespray, play):
    before = observe.hosts_files(plain[:2])

    result = play("scale.yml", kubespray(plain[:2], {"ansible_become": False}), user="ops")

    assert result.rc != 0
    (finding,) = result.report["findings"]
    assert (finding["kind"], finding["nodes"], finding["fix"].endswith(" -b")) == ("needs_root", ["s1", "s2"], True)
    assert observe.hosts_files(plain[:2]) == before


def test_kubesprays_block_is_taken_over_in_place(plain, kubespray, play):
    members = plain[:2]
    lines = "".join(f"{node.address} {node.name}.cluster.local {node.name}\n" for node in members)
    above, typed, below = "127.0.0.1 localhost\n", "192.0.2.80 wiki\n", "192.0.2.81 below # stays\n"
    old = f"# Ansible inventory hosts BEGIN\n{lines}{typed}# Ansible inventory hosts END\n"
    new = f"# BEGIN kubehosts cluster nodes\n{lines}# END kubehosts cluster nodes\n{typed}"
    nodes.each(lambda node: node.write("/etc/hosts", above + old + below), members)

    result = play("scale.yml", kubespray(members))

    assert result.rc == 0
    assert [node.read("/etc/hosts") for node in members] == [above + new + below] * 2
    assert result.report["changes"] == []
    assert any(line.startswith("NOTE adopted_kept on s1, s2") and "wiki" in line for line in result.summary)


def test_workers_added_under_a_limit(three, plain, kubespray, play, resolve):
    s1, s2, s3, s4 = plain[:4]
    grown = kubespray(plain[:4])

    files_only = play("scale.yml", grown, "--limit", "s4", "--tags", "etchosts")
    whole = play("scale.yml", grown, "--limit", "s4")

    assert resolve(s4, "s1", "s2", "s3", "s4") == [s1.address, s2.address, s3.address, s4.address]
    assert (files_only.rc, files_only.kinds("warning")) == (0, {"left_out"})
    assert whole.rc != 0
    (left_out,) = whole.findings("left_out")
    assert left_out["nodes"] == ["s1", "s2", "s3"]
    assert resolve(s1, "s4") == [""]
    follow(left_out["fix"])
    assert [resolve(node, "s4") for node in three] == [[s4.address]] * 3


def test_a_node_that_is_down_while_another_is_added(three, plain, kubespray, play, resolve):
    s1, _, s3, s4 = plain[:4]
    nodes.stop(s3)

    result = play("scale.yml", kubespray(plain[:4], {"ansible_timeout": 2}))
    known = play("scale.yml", kubespray(plain[:4], {"etchosts_known_down": ["s3"]}), "-vvv")

    assert result.rc != 0
    assert result.report["nodes"]["changed"] == ["s1", "s2", "s4"]
    assert (result.recap("failed"), result.recap("ignored")) == ({"s3"}, {"s3"})
    assert resolve(s1, "s3", "s4") == resolve(s4, "s3", "s4") == [s3.address, s4.address]
    assert (known.rc, known.report["nodes"]["known_down"]) == (0, ["s3"])
    assert f"<{s1.address}> ESTABLISH" in known.output
    assert f"<{s3.address}> ESTABLISH" not in known.output


def test_a_new_node_takes_a_removed_nodes_address(three, kubespray, play, resolve):
    s1, s2, s3 = three
    s1.run(f"echo '192.0.2.9 s2' >>/etc/hosts; echo '{s3.address} s3-by-hand' >>/etc/hosts")
    number = s1.read("/etc/hosts").splitlines().index("192.0.2.9 s2") + 1
    successor = nodes.Node("n3", s3.address)

    result = play("scale.yml", kubespray([s1, s2, successor]))

    assert result.recap("failed") == {"s1"}
    assert [resolve(node, "s3", "n3") for node in three] == [["", s3.address]] * 3
    (conflict,) = result.findings("conflict")
    assert (conflict["nodes"], conflict["detail"]) == (["s1"], f"line {number} maps s2 to 192.0.2.9, not {s2.address}.")
    assert result.findings("hostname_mismatch")[0]["nodes"] == ["n3"]


def test_a_node_is_replaced_by_one_of_the_same_name(three, plain, kubespray, play, resolve):
    s1, s2, s3, s4 = plain[:4]

    result = play("scale.yml", kubespray([s1, s2, nodes.Node("s3", s4.address)]))

    assert result.rc == 0
    assert s3.address not in s1.read("/etc/hosts")
    assert resolve(s2, "s3") == [s4.address]
    assert f"2 nodes (s1, s2): moved s3 ({s3.address} -> {s4.address})" in result.summary


def test_a_removed_node_goes_without_being_contacted(three, kubespray, play, resolve):
    s1, s2, s3 = three
    nodes.stop(s3)

    result = play("scale.yml", kubespray([s1, s2]))

    assert result.rc == 0
    assert resolve(s1, "s2", "s3") == [s2.address, ""]


def test_a_cut_down_inventory_is_refused(plain, kubespray, play):
    assert play("scale.yml", kubespray(plain), "--tags", "etchosts").rc == 0
    before = observe.hosts_files(plain)

    result = play("scale.yml", kubespray(plain[:2]))

    assert result.rc != 0
    (refusal,) = result.findings("loss_guard")
    assert all(word in refusal["detail"] for word in ("s3", "s4", "s5", "s6", "-e etchosts_max_loss=100%"))
    assert observe.hosts_files(plain) == before


def test_a_wiped_localhost_is_restored_and_reported(three, kubespray, play, ssh):
    three[1].run("sed -i /localhost/d /etc/hosts")

    result = play("scale.yml", kubespray(three))

    assert result.rc == 0
    assert ssh(three[1]).check_output("getent ahostsv4 localhost").startswith("127.0.0.1 ")
    assert any(line.startswith("WARNING localhost_missing on s2") for line in result.summary)


def test_check_mode_touches_nothing_and_gives_the_real_summary(three, plain, kubespray, play):
    grown = kubespray(plain[:4])
    before = observe.hosts_files(plain[:4])

    dry = play("scale.yml", grown, "--check", "--diff")
    assert observe.hosts_files(plain[:4]) == before
    real = play("scale.yml", grown)

    assert (dry.rc, real.rc) == (0, 0)
    assert dry.output.count(f"\n+{plain[3].address} s4.cluster.local s4\n") == 4
    assert dry.summary[1:] == real.summary


def test_names_and_addresses_come_from_the_nodes_also_outside_the_limit(plain, inventory, play, resolve):
    s1, s2, s3 = plain[:3]
    # As in k3s's inventories, the first goes by its address. As in RKE2's, the second is reached by a name.
    groups = {"server": [nodes.Node(s1.address, s1.address)], "agent": [nodes.Node("s2.example.test", "via-ssh"), s3]}
    by_name = {"s2.example.test": {"ansible_ssh_extra_args": f"-o HostName={s2.address}"}}

    result = play("scale.yml", inventory(groups, {}, by_name), "--limit", "s3", "--tags", "etchosts")

    assert result.rc == 0
    assert resolve(s3, "s1", "s2.example.test", "s2", "via-ssh") == [s1.address, s2.address, s2.address, ""]


def test_a_floating_address_is_warned_of_and_in_kubespray_gives_way_to_the_default_route(
    plain, inventory, play, resolve
):
    s1, s2 = plain[:2]
    floating, reached = nodes.Node("s2", "192.0.2.77"), {"s2": {"ansible_ssh_extra_args": f"-o HostName={s2.address}"}}

    result = play("scale.yml", inventory({"masters": [s1], "workers": [floating]}, {}, reached))
    (warning,) = result.findings("address_not_local")
    assert (result.rc, warning["nodes"], "Set ip" in warning["fix"]) == (0, ["s2"], True)

    result = play("scale.yml", inventory({"kube_control_plane": [s1], "kube_node": [floating]}, {}, reached))
    assert (result.rc, result.kinds("warning"), resolve(s1, "s2")) == (0, set(), [s2.address])


def test_etcd_member_names_resolve_on_workers(plain, inventory, play, resolve):
    s1, s2, s3, worker = plain[:4]
    names = [f"{kind}-{{{{ member }}}}.internal.lab.test" for kind in ("etcd", "etcd-events")]
    members = {"s2": {"member": "a", "etchosts_aliases": names}, "s3": {"member": "b", "etchosts_aliases": names}}

    result = play(
        "scale.yml", inventory({"kube_control_plane": [s1], "etcd": [s2, s3], "kube_node": [worker]}, {}, members)
    )

    assert result.rc == 0
    assert resolve(worker, "etcd-a.internal.lab.test", "etcd-events-b.internal.lab.test") == [s2.address, s3.address]


def test_a_run_fails_if_another_overwrites_a_node_that_it_has_written(plain, kubespray, play, resolve):
    s1, s2, s3 = plain[:3]
    wiki = {"etchosts_extra_entries": [{"address": "192.0.2.80", "names": ["wiki"]}]}
    # The run can't write s2 until the other, from an inventory without that name, has been to s1.
    s2.run("touch /root/wait")
    s2.write("/root/python", '#!/bin/sh\nwhile [ -e /root/wait ]; do sleep 0.1; done\nexec /usr/bin/python3 "$@"\n')
    s2.run("chmod +x /root/python")
    slow = kubespray([s1, s2, s3], wiki, {s2.name: {"ansible_python_interpreter": "/root/python"}})

    with ThreadPoolExecutor() as pool:
        first = pool.submit(play, "scale.yml", slow)
        try:
            wait_for("the first run to write s1", lambda: resolve(s1, "wiki") == ["192.0.2.80"])
            second = play("scale.yml", kubespray([s1, s2, s3]), "--limit", "s1", "--tags", "etchosts")
        finally:
            s2.run("rm /root/wait")

    assert (second.rc, first.result().rc) == (0, 2)
    (overtaken,) = first.result().findings("overtaken")
    assert (overtaken["nodes"], resolve(s1, "wiki")) == (["s1"], [""])
    follow(overtaken["fix"])
    assert resolve(s1, "wiki") == ["192.0.2.80"]
