"""With nothing set, no run takes a name that works off a node, moves it, or passes while it leads elsewhere."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.node_api import node
from tests.support.scratch_cluster import BEGIN, DOWN, END, LOCALHOST, NODE_PYTHON, THREE_LINES, THREE_NODES, tool

ROLE = "- hosts: all\n  gather_facts: false\n  roles: [kubehosts.cluster.etchosts]\n"
OWN_MARKER = "# {mark} cluster b"


def give_default_route(cluster, host, address):
    """Have the host's modules run in a network of their own."""
    network = f"ip link set lo up && ip address add {address}/24 dev lo && ip route add default dev lo src {address}"
    script = f'#!/bin/sh\nexec unshare -n sh -c \'{network} && exec {NODE_PYTHON} "$@"\' - "$@"\n'
    cluster.put(f"python-{host}", script).chmod(0o755)
    cluster.put(f"inventory/host_vars/{host}.yml", f"ansible_python_interpreter: {cluster.folder}/python-{host}\n")


@pytest.mark.every_core
@pytest.mark.smoke
def test_a_source_that_ansible_could_not_read_stops_everything_and_a_readme_does_not(converged):
    converged.hosts(THREE_NODES.replace("w2 ip=192.0.2.22\n", ""))
    more = converged.put("inventory/more", "[gpu\n[kube_node]\nw2 ip=192.0.2.22\n")
    before = converged.files()

    for result in (converged.run("scale"), converged.run("uninstall"), converged.play(ROLE)):
        assert (result.rc, converged.files()) == (2, before)
        assert result.summary[1].startswith(f"Ansible could not read {more}")

    more.write_text("[kube_node]\nw2 ip=192.0.2.22\n")
    converged.put("inventory/README", "These are the hosts of the test cluster.\n")
    converged.put("inventory/notes.md", "[broken\n")
    assert converged.run("audit").rc == 0


def test_kubespray_hosts_without_ip_get_their_default_route(cluster):
    cluster.hosts(THREE_NODES.replace("w2 ip=", "w2 ansible_host=") + "node4 ansible_host=203.0.113.15\n")
    give_default_route(cluster, "node4", "10.3.0.4")

    assert cluster.run("scale").rc == 0
    assert cluster.block("w1") == [THREE_LINES[0], "10.3.0.4 node4.cluster.local node4", *THREE_LINES[1:]]


@pytest.mark.parametrize("setting", ["", "ip='{{ ansible_facts.default_ipv4.address | default(\"192.0.2.99\") }}'"])
def test_cached_facts_stand_in_only_for_a_host_that_cannot_be_asked(cluster, setting):
    cache = {"ANSIBLE_CACHE_PLUGIN": "jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(cluster.folder / "facts")}
    hosts = THREE_NODES.replace("ip=192.0.2.22", setting)
    cluster.hosts(hosts)
    give_default_route(cluster, "w2", "192.0.2.22")
    assert cluster.play("- hosts: w2\n" + ROLE, env=cache).rc == 0
    give_default_route(cluster, "w2", "192.0.2.77")

    assert cluster.run("audit", env=cache).kinds("error") == {"drift_wrong"}
    assert cluster.run("scale", env=cache).rc == 0
    moved = [*THREE_LINES[:2], "192.0.2.77 w2.cluster.local w2"]
    assert cluster.block("cp1") == moved

    cluster.hosts(hosts.replace("w2 ", f"w2 {DOWN} "))
    cluster.boot("w1")
    assert cluster.run("scale", env=cache).report["nodes"]["unreachable"] == ["w2"]
    assert cluster.block("cp1") == cluster.block("w1") == moved


def test_a_line_that_sends_a_nodes_name_elsewhere_fails_a_worker_and_its_removal_leaves_a_backup(cluster):
    cluster.put("inventory/group_vars/all/lb.yml", "loadbalancer_apiserver: {address: 192.0.2.100}\n")
    cluster.boot("w1", text=f"{LOCALHOST}192.0.2.99 w2 wiki\n")
    cluster.boot("w2", text=f"{LOCALHOST}127.0.0.1 lb-apiserver.kubernetes.local\n")

    for result in (cluster.write(), cluster.play(ROLE)):
        assert (result.rc, result.recap("failed")) == (2, {"w1"})
        assert "ERROR conflict on w1: line 2 maps w2 to 192.0.2.99, not 192.0.2.22." in result.summary
    before = cluster.file("w1").read_text()

    assert cluster.write("--limit=w1", etchosts_on_conflict="remove").rc == 0
    assert [path.read_text() for path in cluster.folder.glob("nodes/w1.*~")] == [before]


def admin_of(cluster, prefix, network):
    """Both clusters list the administrator's host and one NFS server."""
    nodes = [f"{prefix}{number} ip={network}.{number}" for number in (1, 2, 3)]
    cluster.hosts(
        "[kube_control_plane]\n{}\n[kube_node]\n{}\n{}\n".format(*nodes)
        + "[etchosts_nodes]\nadmin ip=10.9.0.1\n[etchosts_nodes:children]\nkube_control_plane\nkube_node\n"
        + "[storage]\nnfs ip=10.9.0.2\n"
    )


@pytest.mark.parametrize("prefix", ["b", "a"], ids=["other names", "the same names"])
def test_another_clusters_block_is_left_alone_and_a_marker_takes_over_our_own(cluster, prefix):
    admin_of(cluster, "a", "192.0.2")
    cluster.write("--limit=admin")
    theirs = cluster.file("admin").read_text()
    admin_of(cluster, prefix, "198.51.100")

    for result in (cluster.run("uninstall"), cluster.write(etchosts_max_loss="100%")):
        (refusal,) = result.findings("other_cluster")
        assert (result.rc, refusal["nodes"], cluster.file("admin").read_text()) == (2, ["admin"], theirs)
        assert ("etchosts_marker" in refusal["detail"], "max_loss" in result.output) == (True, False)
    ours = cluster.file(f"{prefix}2").read_text()

    assert cluster.run("audit", f"--limit={prefix}2", etchosts_marker=OWN_MARKER).findings("stray_marker")
    # With the same names, each has two addresses on the administrator's host.
    assert cluster.write(etchosts_marker=OWN_MARKER).kinds("error") == ({"conflict"} if prefix == "a" else set())
    marked = ours.replace(BEGIN, "# BEGIN cluster b").replace(END, "# END cluster b")
    assert cluster.file(f"{prefix}2").read_text() == marked
    assert cluster.file("admin").read_text() == theirs + marked.removeprefix(LOCALHOST)


def test_a_python_that_is_too_old_is_named_with_what_to_install_and_set(cluster):
    old = "import sys; sys.version_info = (3, 6, 8); exec(sys.stdin.read())"
    cluster.put("old", f"#!/bin/sh\nexec {NODE_PYTHON} -c {json.dumps(old)}\n").chmod(0o755)
    cluster.put("inventory/host_vars/w2.yml", f"ansible_python_interpreter: {cluster.folder}/old\n")

    (found,) = cluster.run("scale").findings("failed")

    assert found["nodes"] == ["w2"]
    assert all(word in found["detail"] for word in ("too old", "Install Python", "ansible_python_interpreter"))


@pytest.mark.parametrize("cache", [True, False])
def test_neither_the_inventory_plugins_cache_nor_a_node_without_an_address_removes_or_moves_a_name(cluster, cache):
    cluster.hosts("[kube_control_plane]\ncp1 ip=192.0.2.11\n")
    source = {"plugin": "kubehosts.cluster.nodes", "kubeconfig": str(cluster.folder / "kubeconfig"), "names": ["w?"]}
    caching = {"cache": True, "cache_plugin": "jsonfile", "cache_connection": str(cluster.folder / "cache")}

    def scale(*nodes, **options):
        cluster.put("nodes.json", json.dumps(nodes))
        cluster.put("inventory/nodes.kubehosts.yml", json.dumps({**source, **options}))
        command = (Path(sys.executable).with_name("ansible-playbook"), "-i", cluster.inventory, "playbooks/scale.yml")
        assert tool("python", "-m", "tests.support.node_api", cluster.folder, *command).returncode == 0
        return {line.split()[-1]: line.split()[0] for line in cluster.block("cp1")}

    scale(node("w1", "192.0.2.21"), **caching)
    now = scale(node("w1", "192.0.2.31"), node("w2", "192.0.2.22"))
    assert now == {"cp1": "192.0.2.11", "w1": "192.0.2.31", "w2": "192.0.2.22"}

    if cache:
        assert scale(node("w1", "192.0.2.31"), node("w2", "192.0.2.22"), **caching) == now
    else:
        assert scale(node("w1", "192.0.2.31"), node("w2")) == now
