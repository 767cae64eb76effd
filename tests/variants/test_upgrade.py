"""An upgrade from release 2.0 with every kind of following on, and a control plane that is replaced afterwards."""

import subprocess
import threading
import time
from contextlib import contextmanager

import pytest

from tools.lab import baseline, coredns, guard, nodes, playbooks
from tools.lab.admin import Admin
from tools.lab.base import REPO, wait_for
from tools.lab.cluster import CP1, CP3, TRIPLE, W1
from tools.lab.observe import resolves
from tools.lab.workloads import Pod

RELEASE_2 = "f0fdeaf"
READER = ("get", "serviceaccount,secret,role,rolebinding", "--namespace=kubehosts", "--output=name")


@pytest.fixture
def admin(tmp_path):
    baseline.establish(TRIPLE)
    made = Admin(TRIPLE, tmp_path)
    made.variables.update(etchosts_guard=True, etchosts_follow_nodes=["w*"], etchosts_follow_cluster=True)
    yield made
    nodes.each(guard.wipe_out, TRIPLE.members)
    made.kubectl("delete", *guard.OBJECTS, guard.OURS, "--wait=false")
    baseline.restore(TRIPLE)


def old_scale(admin, folder, environment):
    archive = subprocess.run(["git", "archive", RELEASE_2], cwd=REPO, check=True, capture_output=True).stdout
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return scale(admin, folder / "scale.yml", {**environment, "ANSIBLE_COLLECTIONS_PATH": str(folder / "collections")})


def scale(admin, playbook, environment):
    result = playbooks.run_playbook(playbook, admin.inventory(), env=environment)
    print(result.output)  # pytest shows it if the test fails
    return result


@contextmanager
def watching_for_tokens(folder):
    """Yield settings that have Ansible keep all of its files in the folder, and those that ever held a token."""
    folder.mkdir()
    environment = {
        "ANSIBLE_HOME": str(folder),
        "TMPDIR": str(folder),
        "ANSIBLE_LOG_PATH": str(folder / "log"),
        "ANSIBLE_VERBOSITY": "3",
        "ANSIBLE_CACHE_PLUGIN": "jsonfile",
        "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(folder / "facts"),
    }
    found, done = set(), threading.Event()

    def watch():
        is_last = False
        while not is_last:
            is_last = done.wait(0.2)
            # Every ServiceAccount's token begins so.
            grep = subprocess.run(["grep", "-rls", "eyJhbGci", folder], capture_output=True, text=True)
            found.update(grep.stdout.splitlines())

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield environment, found
    finally:
        done.set()
        thread.join()


@contextmanager
def looking_up(names, members, pod):
    """Yield the count of lookups and a list of the failed ones, on each node and through CoreDNS."""
    script = f"""
import os, socket, time
count = 0
while not os.path.exists("/run/lookups-end"):
    for name, address in {names!r}.items():
        count += 1
        try:
            assert socket.gethostbyname(name) == address
        except Exception as error:
            print("failed", name, repr(error))
    time.sleep(0.02)
os.remove("/run/lookups-end")
print(count)
"""
    lines, done = [], threading.Event()

    def on_node(node):
        lines.extend(node.run("python3", stdin=script).splitlines())

    def in_pod():
        while not done.wait(0.5):
            lines.extend("1" if pod.resolve(f"{name}.") == names[name] else f"failed {name} in DNS" for name in names)

    threads = [threading.Thread(target=in_pod), *(threading.Thread(target=on_node, args=[one]) for one in members)]
    for thread in threads:
        thread.start()
    try:
        yield lines
    finally:
        done.set()
        nodes.each(lambda node: node.run("touch /run/lookups-end"), members)
        for thread in threads:
            thread.join()


def test_old_and_new_guards_follow_side_by_side_and_no_lookup_fails(admin, tmp_path):
    admin.variables["etchosts_coredns"] = True
    with coredns.deployed(TRIPLE) as dns:
        (pod,) = admin.start(Pod("client", CP1, host_network=False))
        admin.make_up_nodes(**{"worker-8": "10.98.0.98"})
        with watching_for_tokens(tmp_path / "before") as (environment, old_tokens):
            assert old_scale(admin, tmp_path / "old", environment).rc == 0
        # CoreDNS may not have reloaded yet.
        dry = admin.scale("--check", "--skip-tags", "dns")
        assert (dry.rc, dry.kinds("warning"), bool(old_tokens)) == (0, set(), True)
        assert guard.files_with_tokens(W1) == [f"{guard.FOLDER}/access-table.json"]
        names = {"worker-8": "10.98.0.98", W1.name: W1.address, CP1.name: CP1.address}
        wait_for("CoreDNS", lambda: pod.resolve("worker-8.") == names["worker-8"], interval=1)

        with looking_up(names, TRIPLE.members, pod) as lookups:
            name, address = admin.add_name()
            assert admin.scale("--limit", "cp1,cp2", "--skip-tags", "restart,verify").rc == 0
            admin.make_up_nodes(**{"worker-9": "10.98.0.99"})
            for node in TRIPLE.members:
                guard.wait_for_text(node, "10.98.0.99 worker-9")
                assert resolves(node, name) == address
            assert "kubehosts-reader" in admin.kubectl(*READER)

            with watching_for_tokens(tmp_path / "after") as (environment, tokens):
                whole = scale(admin, "scale.yml", environment)
            wait_for("CoreDNS", lambda: pod.resolve("worker-9.") == "10.98.0.99", interval=1)

        print(f"{sum(int(line) for line in lookups if line.isdigit())} lookups")
        assert [line for line in lookups if not line.isdigit()] == []
        assert (whole.rc, whole.kinds("warning"), "worker-8" in dns.corefile) == (0, set(), True)
        assert (guard.files_with_tokens(W1), "kubehosts-reader" in admin.kubectl(*READER)) == ([], False)
        assert tokens == set()
        assert (admin.audit().rc, admin.scale().recap("changed")) == (0, set())


def test_a_control_plane_that_is_run_on_and_then_joined_passes_the_next_audit(admin):
    assert admin.scale().rc == 0
    CP3.run("kubeadm reset phase remove-etcd-member")
    nodes.remove(CP3)
    admin.kubectl("delete", "node", CP3.name)
    CP1.run("kubeadm init phase upload-certs --upload-certs --config /root/kubeadm.yaml")

    TRIPLE.boot(CP3)
    before_the_join = admin.scale()
    TRIPLE.run_join(CP3)
    joined = time.monotonic()
    audit = admin.play("playbooks/audit.yml")

    print(f"The audit ended {time.monotonic() - joined:.0f} s after the join")
    try:
        assert (before_the_join.rc, audit.rc, audit.kinds("warning")) == (0, 0, set())
        assert guard.token(CP3) == guard.token(CP1)
    finally:
        guard.wipe_out(CP3)
        baseline.save(CP3)
