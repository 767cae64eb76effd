"""A run never takes one machine for another, and leaves alone those that it can't write."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.scratch_cluster import LOCALHOST, NODE_PYTHON, REPO, THREE_LINES, THREE_NODES
from tools.outcome import Outcome

ROLE = "- {hosts: all, gather_facts: false, roles: [kubehosts.cluster.etchosts]}\n"
# A machine of its own: its host name, its address, its file in place of /etc/hosts, and no other process in sight.
MACHINE = """
mount -t tmpfs none /run
# A write leaves its lock beside the file, so the folder is private too.
mkdir /run/etc
cp -L /etc/passwd /etc/group /etc/nsswitch.conf /etc/os-release /etc/ld.so.cache /run/etc
touch /run/etc/hosts
mount --bind /run/etc /etc
mount --bind "$1" /etc/hosts
hostname "$2"
ip link set lo up
ip address add 10.0.2.21/24 dev lo
ip route add default dev lo src 10.0.2.21
shift 2
exec "$@"
"""


@pytest.fixture
def pull(cluster):
    """Run on w1 with a local connection for every host, as ansible-pull does, and with the real file's path."""
    cluster.put("inventory/group_vars/all/scratch.yml", f"ansible_python_interpreter: {NODE_PYTHON}\n")

    def run(playbook, *options, host_name="w1"):
        report = cluster.folder / "report.json"
        machine = ["unshare", "-rmnupf", "--mount-proc", "sh", "-ec", MACHINE, "-", cluster.file("w1"), host_name]
        ansible = [Path(sys.executable).with_name("ansible-playbook"), "-c", "local", "-i", cluster.inventory]
        done = subprocess.run(
            [*machine, *ansible, playbook, "-e", json.dumps({"etchosts_report": str(report)}), *options],
            env={
                "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
                "LANG": "C.UTF-8",
                "ANSIBLE_HOME": str(cluster.folder / "home"),
                "ANSIBLE_REMOTE_TMP": str(cluster.folder / "tmp"),
                "ANSIBLE_COLLECTIONS_PATH": str(REPO / "collections"),
            },
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        print(done.stdout)
        return Outcome.of(done, report)

    return run


@pytest.mark.every_core
@pytest.mark.parametrize("host_name", ["w1", "another-name"])
def test_under_ansible_pull_another_hosts_facts_are_not_read_from_this_machine(cluster, pull, host_name):
    cluster.hosts("[masters]\ncp1\n[workers]\nw1 ip=10.0.2.21\nw2 ip=10.0.2.22\n")

    result = pull(cluster.put("local.yml", ROLE), "--limit", "localhost,w1,127.0.0.1", host_name=host_name)

    assert cluster.block("w1") == ["10.0.2.21 w1", "10.0.2.22 w2"]
    (finding,) = result.findings("unreachable")
    assert (finding["nodes"], "set its ip" in finding["detail"], result.report["ok"]) == (["cp1"], True, False)


def test_it_reads_its_own_facts_and_needs_no_more_where_the_others_have_addresses(cluster, pull):
    cluster.hosts("[masters]\ncp1 ip=10.0.2.11\n[workers]\nw1\n")

    result = pull(cluster.put("local.yml", ROLE), "--limit", "w1", host_name="another-name")

    assert (result.rc, result.kinds("error"), cluster.block("w1")) == (0, set(), ["10.0.2.11 cp1", "10.0.2.21 w1"])


def test_without_a_limit_only_this_machines_host_is_reported_as_written(cluster, pull):
    cluster.hosts("[masters]\ncp1 ip=10.0.2.11\n[workers]\nw1 ip=10.0.2.21\n")

    result = pull("kubehosts.cluster.scale")

    assert (result.rc, result.report["nodes"]["changed"], result.report["nodes"]["unreachable"]) == (2, ["w1"], ["cp1"])


def test_a_local_connection_that_one_node_has_to_itself_is_trusted(cluster, pull):
    cluster.hosts("[masters]\ncp1 ip=10.0.2.11 ansible_connection=ssh\n[workers]\nw9\n")

    pull("kubehosts.cluster.scale", "-e", "etchosts_known_down=cp1", host_name="another-name")

    assert cluster.block("w1") == ["10.0.2.11 cp1", "10.0.2.21 w9"]


@pytest.mark.parametrize(
    "task",
    [
        pytest.param(
            "{import_role: {name: kubehosts.cluster.etchosts}, delegate_to: cp1}", marks=pytest.mark.every_core
        ),
        "{include_role: {name: kubehosts.cluster.etchosts, tasks_from: write, apply: {delegate_to: cp1}}}",
        "{import_role: {name: kubehosts.cluster.rolling_restart}, delegate_to: cp1}",
    ],
)
def test_a_role_that_is_delegated_to_another_host_refuses(cluster, task):
    result = cluster.play(f"- {{hosts: w2, gather_facts: false, tasks: [{task}]}}")

    assert (result.rc, set(cluster.files().values()), cluster.module_runs()) == (2, {LOCALHOST}, 0)
    assert "Remove delegate_to, and run the role in a play on cp1." in " ".join(result.output.split())


def test_a_role_that_is_delegated_to_its_own_host_works(cluster):
    role = "{role: kubehosts.cluster.etchosts, delegate_to: '{{ inventory_hostname }}'}"
    assert cluster.play(f"- {{hosts: w2, gather_facts: false, roles: [{role}]}}").rc == 0
    assert cluster.block("w2") == THREE_LINES


@pytest.mark.parametrize("way", ["scale", "role"])
def test_a_windows_worker_is_listed_and_not_written_and_that_is_said_once(cluster, way):
    cluster.hosts(f"{THREE_NODES}win1 ip=192.0.2.31 ansible_connection=winrm\n")

    result = cluster.run("scale") if way == "scale" else cluster.play(ROLE, "-b")

    assert (result.rc, result.report["nodes"]["listed_only"]) == (0, ["win1"])
    assert cluster.block("w1") == [*THREE_LINES, "192.0.2.31 win1.cluster.local win1"]
    assert [line for line in result.summary if "win1" in line and not line.startswith("3 nodes (")] == [
        "NOTE windows_node on win1: it runs Windows, so it is listed, but its own hosts file is not written."
    ]


def test_netboxs_inventory_writes_only_the_cluster(cluster):
    hosts = {
        "device_roles_k8s_control_plane": {"cp1": {"ansible_host": "192.0.2.11"}},
        "device_roles_k8s_worker": {"w1": {"ansible_host": "192.0.2.21"}},
        "device_roles_database": {"w2": {"ansible_host": "192.0.2.22"}},
        "device_roles_switch": {"Core Switch 1": {"ansible_host": "192.0.2.1", "ansible_connection": "not_installed"}},
    }
    cluster.hosts(json.dumps({group: {"hosts": members} for group, members in hosts.items()}))

    result = cluster.run("scale")

    assert (result.rc, result.report["nodes"]["changed"], cluster.file("w2").read_text()) == (
        0,
        ["cp1", "w1"],
        LOCALHOST,
    )
    assert result.findings("host_not_listed")[0]["nodes"] == ["Core Switch 1"]
