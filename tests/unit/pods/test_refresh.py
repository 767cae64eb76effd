"""The refresh's decisions, on stand-in processes that have a pod's mounts. The node's file is a scratch file."""

import subprocess
import uuid

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts import pod_copy
from ansible_collections.kubehosts.cluster.plugins.module_utils._pods import pod_file, refresh, views
from ansible_collections.kubehosts.cluster.plugins.module_utils._pods.node_file import NodeFile
from ansible_collections.kubehosts.cluster.plugins.module_utils._system import proc, processes

from tests.support.namespaces import with_mounts

OLD = b"127.0.0.1 localhost\n# BEGIN kubehosts cluster nodes\n192.0.2.11 cp1\n# END kubehosts cluster nodes\n"
NEW = OLD.replace(b"cp1\n", b"cp1\n192.0.2.21 w1\n")
TABLE = b"192.0.2.11 cp1\n192.0.2.21 w1\n"
STALE, CURRENT = pod_copy.HEADER + OLD, pod_copy.HEADER + NEW
THEIRS = b"# BEGIN etcd-manager\n192.0.2.7 etcd-a\n# END etcd-manager\n"
ALIASES = b"\n# Entries added by HostAliases.\n192.0.2.8\tregistry\n"


class Node:
    def __init__(self, folder):
        self.folder = folder
        self.hosts = folder / "hosts"
        self.hosts.write_bytes(NEW)
        self.processes = []
        self.cgroups = {}

    def start(self, source, program="app", uid=None, prefix=(), read_only=False):
        """Start a process whose /etc/hosts is `source`. With a UID, it is in that pod."""
        script = self.folder / program
        script.write_text("#!/bin/sh\necho; read _\n")
        script.chmod(0o755)
        command = [*with_mounts({"/etc/hosts": source}, read_only), *prefix, script]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.processes.append(process)
        assert process.stdout.readline()
        self.cgroups[process.pid] = f"0::/kubepods/pod{uid}/main\n".encode() if uid else b""

    def pod(self, name, content=STALE, namespace="default", mounts_node_file=False, static=False, **options):
        """Start a pod, and return kubelet's copy for it."""
        uid = uuid.uuid4().hex if static else str(uuid.uuid4())
        (self.folder / "logs" / f"{namespace}_{name}_{uid}").mkdir(parents=True)
        copy = self.folder / "pods" / uid / "etc-hosts"
        copy.parent.mkdir(parents=True)
        copy.write_bytes(content)
        self.start(self.hosts if mounts_node_file else copy, uid=uid, **options)
        return copy

    def replace_hosts(self, content):
        """Write the node's file as `sed -i` does, which cuts every mount off."""
        (self.folder / "new").write_bytes(content)
        (self.folder / "new").replace(self.hosts)

    def read_proc(self, pid, name):
        return self.cgroups[pid] if name == "cgroup" else proc.read_proc(pid, name)

    def refresh(self, apiserver="include", check_mode=False):
        return refresh.refresh(NodeFile(self.hosts.read_bytes(), TABLE), apiserver, check_mode, with_diff=True)

    def states(self, **options):
        return {pod.name: (pod.state, pod.repaired, pod.in_sync) for pod in self.refresh(**options).pods}


@pytest.fixture
def node(tmp_path, monkeypatch):
    """It has no processes but the test's own."""
    node = Node(tmp_path)
    for module in (views, processes):
        monkeypatch.setattr(module, "pids", lambda: list(node.cgroups))
        monkeypatch.setattr(module, "read_proc", node.read_proc)
    monkeypatch.setattr(views, "SYSTEM_PATH", str(node.hosts))
    monkeypatch.setattr(processes, "POD_LOGS", str(tmp_path / "logs"))
    monkeypatch.setattr(refresh, "_SETTLE_SECONDS", 0)
    yield node
    for process in node.processes:
        process.communicate(b"\n")


@pytest.mark.parametrize("read_only", [False, True])
def test_a_stale_copy_is_rewritten_on_its_inode_and_only_once(node, read_only):
    copy = node.pod("agent", read_only=read_only)
    inode = copy.stat().st_ino

    assert node.states() == {"agent": ("stale", True, True)}
    assert (copy.read_bytes(), copy.stat().st_ino) == (CURRENT, inode)
    assert node.states() == {"agent": ("current", False, True)}


def test_a_dry_run_shows_the_change_and_writes_nothing(node):
    copy = node.pod("agent")

    (diff,) = node.refresh(check_mode=True).diffs

    assert (diff["before"], diff["after"], copy.read_bytes()) == (STALE.decode(), CURRENT.decode(), STALE)


def test_a_pods_own_block_and_its_host_aliases_stay(node):
    copy = node.pod("etcd", STALE + THEIRS + ALIASES)

    node.refresh()

    assert copy.read_bytes() == CURRENT + THEIRS + ALIASES


def test_a_pods_own_line_that_disagrees_is_reported(node):
    node.pod("etcd", STALE + THEIRS.replace(b"etcd-a", b"w1"))

    (finding,) = node.refresh().findings

    assert (finding.kind, "w1 to 192.0.2.7, not 192.0.2.21" in finding.detail) == ("pod_conflict", True)


def test_a_wrong_line_in_the_nodes_file_is_kept_from_the_pod(node):
    copy = node.pod("agent")
    node.hosts.write_bytes(b"192.0.2.99 cp1\n" + NEW)

    assert [finding.kind for finding in node.refresh().findings] == ["node_file_disputed"]
    assert copy.read_bytes() == CURRENT


def test_pods_that_are_not_on_the_hosts_network_are_left_alone(node):
    ordinary = pod_copy.ORDINARY_HEADER + OLD
    copies = [node.pod("ordinary", ordinary), node.pod("nested", prefix=["unshare", "--net"])]

    assert (node.states(), [copy.read_bytes() for copy in copies]) == ({}, [ordinary, STALE])


@pytest.mark.parametrize(
    ("apiserver", "refreshed"), [("include", {"api", "impostor"}), ("skip", {"impostor"}), ("only", {"api"})]
)
def test_the_apiserver_is_told_from_a_users_pod_with_its_programs_name(node, apiserver, refreshed):
    copies = {
        "api": node.pod("api", namespace="kube-system", program="kube-apiserver"),
        "impostor": node.pod("impostor", program="kube-apiserver"),
    }

    assert set(node.states(apiserver=apiserver)) == refreshed
    assert {name for name, copy in copies.items() if copy.read_bytes() == CURRENT} == refreshed


def test_an_overwritten_copy_is_left_alone_unless_it_is_the_apiservers(node):
    copy = node.pod("agent", OLD)
    node.pod("api", OLD, "kube-system", program="kube-apiserver")

    assert node.states() == {"agent": ("stale", False, False), "api": ("stale", True, True)}
    assert copy.read_bytes() == OLD
    assert "kubectl -n default delete pod agent" in next(
        pod.action for pod in node.refresh().pods if pod.name == "agent"
    )


def test_a_live_mount_is_current_and_an_orphaned_one_is_written_through_the_pod(node):
    node.hosts.write_bytes(OLD)
    node.pod("mounts", mounts_node_file=True)
    assert node.states() == {"mounts": ("current", False, True)}

    node.replace_hosts(NEW)

    assert node.states() == {"mounts": ("orphaned", True, True)}
    assert b"192.0.2.21 w1\n" in proc.read_proc(node.processes[0].pid, "root/etc/hosts")
    assert node.states() == {"mounts": ("orphaned", False, True)}


@pytest.mark.parametrize(("static", "remedy"), [(False, "kubectl -n default delete pod mounts"), (True, "crictl stop")])
def test_an_orphaned_mount_that_is_read_only_needs_a_restart(node, static, remedy):
    node.hosts.write_bytes(OLD)
    node.pod("mounts", mounts_node_file=True, static=static, read_only=True)
    node.replace_hosts(NEW)

    (pod,) = node.refresh().pods

    assert (pod.state, pod.in_sync, remedy in pod.action) == ("orphaned", False, True)


def test_an_empty_file_is_never_handed_on(node):
    copy = node.pod("agent")
    node.hosts.write_bytes(b"")

    node.refresh()

    assert copy.read_bytes() == STALE


def test_a_huge_copy_is_not_read(node):
    with node.pod("agent").open("ab") as copy:
        copy.truncate(1 << 30)

    assert "larger than 16 MiB" in node.refresh().pods[0].action


@pytest.mark.parametrize(("undoings", "in_sync"), [(2, True), (1000, False)])
def test_a_pod_that_puts_its_old_file_back_is_written_again_but_not_for_ever(node, monkeypatch, undoings, in_sync):
    copy = node.pod("etcd")
    undone = []
    update = pod_file.update

    def update_and_undo(*arguments):
        update(*arguments)
        if len(undone) < undoings:
            undone.append(copy.write_bytes(STALE))

    monkeypatch.setattr(pod_file, "update", update_and_undo)

    (pod,) = node.refresh().pods

    assert (pod.in_sync, copy.read_bytes() == CURRENT, "keeps undoing" in pod.action) == (in_sync, in_sync, not in_sync)


def test_an_apiserver_in_a_container_that_is_no_pod_is_named_and_not_written(node, tmp_path):
    (tmp_path / "copy").write_bytes(OLD)
    node.start(tmp_path / "copy", "kube-apiserver")

    (state,) = node.refresh().pods

    assert (state.in_sync, state.action.endswith("docker restart kube-apiserver")) == (False, True)
    assert (tmp_path / "copy").read_bytes() == OLD
