"""A restart's decisions, on stand-in processes that have hosts files of their own, and an API in memory."""

import fcntl
import json
import os
import shutil
import signal
import socket
import subprocess
import time

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._control import (
    apiserver,
    endpoints,
    kubelet,
    method,
    peers,
    readiness,
    restart,
)
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.pod_copy import HEADER
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.client import Answer
from ansible_collections.kubehosts.cluster.plugins.module_utils._pods.node_file import FileOptions, NodeFile

OLD = b"127.0.0.1 localhost\n# BEGIN kubehosts cluster nodes\n192.0.2.11 cp1\n# END kubehosts cluster nodes\n"
NEW = OLD.replace(b"cp1\n", b"cp1\n192.0.2.21 w1\n")
HERE, PEER, FLOATING = "127.0.0.1", "192.0.2.12", "192.0.2.100"
WHOLE_RESTART = ["lease taken", "kubelet restarted", "apiserver started", "lease returned"]


def pod(**spec):
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    return {"metadata": {"uid": "1", "namespace": "db", "name": "pg"}, "spec": spec, "status": status}


class Node:
    """A control plane whose apiserver lacks a name. It also plays systemd, kubelet's loop and the API's client."""

    def __init__(self, stand_ins, folder):
        self.stand_ins = stand_ins
        self.folder = folder
        self.copy = folder / "etc-hosts"
        self.hosts = NEW
        self.kubeconfig = folder / "kubeconfig"
        cluster = {"server": f"https://{HERE}", "certificate-authority-data": "Y2E="}
        self.kubeconfig.write_text(
            json.dumps({"clusters": [{"cluster": cluster}], "users": [{"user": {"token": "t"}}]})
        )
        with socket.create_server((HERE, 0)) as probe:
            self.port = probe.getsockname()[1]
        self.own_addresses = {HERE}
        self.unready = set()
        self.forbidden = set()
        self.pods = [pod()]
        self.document = {}
        self.lease = None
        self.events = []
        self.apiserver = None
        self.comes_back = True
        self.after_kubelet = lambda: None

    def boot(self, supervisor=None):
        self.kubelet_command = f"kubelet --healthz-port=0 --kubeconfig={self.kubeconfig}"
        self.kubelet_command += f" --config={self.folder}/config.yaml --config-dir={self.folder}/kubelet.d"
        if supervisor:
            self.stand_ins.run(f"{supervisor} server", self.kubelet_command, unit=f"{supervisor}-server")
        else:
            self.kubelet = self.stand_ins.run(self.kubelet_command, unit="kubelet")
        self.start_apiserver(OLD)

    def start_apiserver(self, hosts):
        self.copy.write_bytes(HEADER + hosts)
        command = f"kube-apiserver --secure-port={self.port}"
        self.apiserver = self.stand_ins.run(command, in_pod=True, hosts=self.copy, port=self.port, serves_on=0)

    def installation(self):
        if self.apiserver and self.apiserver.poll() is not None and self.comes_back:
            self.events.append("apiserver started")
            self.start_apiserver(self.hosts)
        return self.stand_ins.installation()

    def systemctl(self, *arguments):
        assert arguments == ("restart", "--no-block", "--", "kubelet")
        self.kubelet.kill()
        self.kubelet.wait()
        self.kubelet = self.stand_ins.run(self.kubelet_command, unit="kubelet")
        self.events.append("kubelet restarted")
        self.after_kubelet()

    def send(self, verb, address, _port, path, _timeout, body=None):
        if any(word in path for word in self.forbidden):
            return Answer(403, b"forbidden")
        if path == "/readyz":
            return Answer(500, b"[-]etcd failed") if address in self.unready else Answer(200, b"ok")
        if "/kube-system/leases" in path and "dryRun" not in path:
            return self._about_lease(verb, body)
        return Answer(200, json.dumps({"items": self.pods} if "/pods" in path else self.document).encode())

    def _about_lease(self, verb, body):
        if verb == "GET":
            return Answer(200, json.dumps(self.lease).encode())
        if verb == "DELETE":
            self.lease = None
            self.events.append("lease returned")
            return Answer(200, b"{}")
        if self.lease:
            return Answer(409, b"exists")
        self.lease = {**body, "metadata": {"uid": "ours"}}
        self.events.append("lease taken")
        return Answer(201, json.dumps(self.lease).encode())

    def file(self):
        class Scratch(FileOptions):
            def read(_options):
                return NodeFile(self.hosts, table=b"192.0.2.11 cp1\n192.0.2.21 w1\n")

        return Scratch()

    def restart(self, check_mode=False, **options):
        usual = {"peers": [peers.Peer("cp2", PEER)], "timeout": 30, "kubeconfig": str(self.kubeconfig)}
        return restart.Restart(restart.Request(file=self.file(), **{**usual, **options}), check_mode).run()

    def restart_worker(self, force=True, check_mode=False):
        return kubelet.restart_worker(None, self.file(), force, 30, check_mode)

    @property
    def restarted(self):
        return [event for event in self.events if not event.startswith("lease")]


@pytest.fixture
def machine(stand_ins, tmp_path, monkeypatch):
    """The node before anything runs on it."""
    node = Node(stand_ins, tmp_path)
    for module in (apiserver, kubelet, restart):
        monkeypatch.setattr(module, "installation", node.installation)
    for module in (apiserver, readiness):
        monkeypatch.setattr(module, "Client", lambda _credentials: node)
    for module in (endpoints, peers, restart):
        monkeypatch.setattr(module, "is_local", lambda address: address in node.own_addresses)
    for module in (peers, restart):
        monkeypatch.setattr(module, "PATIENCE", 0)
    monkeypatch.setattr(endpoints, "find", stand_ins.find)
    monkeypatch.setattr(kubelet, "systemctl", node.systemctl)
    monkeypatch.setattr(method, "_GRACE", 0)
    monkeypatch.setattr(restart, "LOCK", str(tmp_path / "lock"))
    on_hangup = signal.getsignal(signal.SIGHUP)
    yield node
    signal.signal(signal.SIGHUP, on_hangup)


@pytest.fixture
def node(machine):
    machine.boot()
    return machine


def assert_skipped(node, result, reason):
    assert (result.outcome, node.restarted, node.apiserver.poll()) == ("skipped", [], None)
    assert reason in result.reason


def test_a_stale_apiserver_is_replaced_after_kubelet_under_the_lease_and_only_once(node):
    assert (node.restart().outcome, node.events) == ("restarted", WHOLE_RESTART)
    assert (node.restart().outcome, node.events) == ("current", WHOLE_RESTART)


@pytest.mark.parametrize("option", ["force", "reconnect"])
def test_a_current_one_is_restarted_if_asked(node, option):
    node.hosts = OLD

    assert (node.restart(**{option: True}).outcome, node.events) == ("restarted", WHOLE_RESTART)


def test_a_dry_run_touches_nothing(node):
    assert (node.restart(check_mode=True).outcome, node.events, node.apiserver.poll()) == ("restarted", [], None)


def test_a_node_without_apiserver_has_nothing_to_restart(machine):
    assert machine.restart().outcome == "absent"


def test_an_apiserver_that_is_unready_is_left_as_it_is(node):
    node.unready.add(HERE)

    assert node.restart(force=True)[:2] == ("down", "Its apiserver is not ready (HTTP 500, failing checks: etcd).")
    assert node.events == []


def hold_the_floating_address(node, variables):
    node.own_addresses.add(FLOATING)
    node.stand_ins.run("kube-vip manager", env=variables)


def give_the_copy_a_name(node):
    node.copy.write_bytes(HEADER + OLD + b"# BEGIN etcd-manager\n192.0.2.7 etcd-a\n# END etcd-manager\n")


def edit_later(node, name):
    path = node.folder / name
    path.parent.mkdir(exist_ok=True)
    path.touch()
    os.utime(path, (0, time.time() + 60))


def leave_no_room(node):
    node.document = {"status": {"allocatable": {"memory": "1Gi"}}}
    node.pods.append(pod(containers=[{"resources": {"requests": {"memory": "2Gi"}}}]))


# What to do to the node, options, and the reason that is then given.
FORCE_OVERRIDES = {
    "alone": (lambda node: None, {"peers": []}, "only control plane"),
    "its own peer": (lambda node: None, {"peers": [peers.Peer("cp1", HERE)]}, "only control plane"),
    "no lease": (lambda node: node.forbidden.add("leases"), {}, "may not create the Lease"),
    "own names": (give_the_copy_a_name, {}, "only the apiserver's copy has: etcd-a"),
    "kube-vip": (lambda node: hold_the_floating_address(node, {"address": FLOATING}), {}, FLOATING),
    "its list": (lambda node: hold_the_floating_address(node, {"address": f"2001:db8::1, {FLOATING}"}), {}, FLOATING),
    "older": (lambda node: hold_the_floating_address(node, {"vip_address": f"{FLOATING},2001:db8::1"}), {}, FLOATING),
}
NOTHING_OVERRIDES = {
    "hold": (lambda node: None, {"hold": "cp3 is down"}, "cp3 is down."),
    "peer": (lambda node: node.unready.add(PEER), {}, f"cp2 at {PEER}"),
    "unknown peers": (
        lambda node: node.forbidden.add("/nodes?"),
        {"discover_peers": restart.PeerDiscovery.REQUIRE},
        "other control planes are not known",
    ),
    "faulty file": (lambda node: setattr(node, "hosts", b"192.0.2.99 cp1\n" + NEW), {}, "hand the apiserver a fault"),
    "misfit": (lambda node: node.pods.append(pod(nodeSelector={"disk": "ssd"})), {}, "db/pg (its nodeSelector"),
    "no room": (leave_no_room, {}, "request more memory than"),
    "new settings": (lambda node: edit_later(node, "config.yaml"), {}, "config.yaml. When that suits"),
}


@pytest.mark.parametrize("case", FORCE_OVERRIDES)
def test_what_prevents_a_restart_unless_it_is_forced(node, case):
    prepare, options, reason = FORCE_OVERRIDES[case]
    prepare(node)

    assert_skipped(node, node.restart(check_mode=True, **options), reason)
    assert_skipped(node, node.restart(**options), reason)
    assert node.restart(force=True, **options).outcome == "restarted"
    assert node.restarted == ["kubelet restarted", "apiserver started"]


@pytest.mark.parametrize("case", NOTHING_OVERRIDES)
def test_what_prevents_even_a_forced_restart(node, case):
    prepare, options, reason = NOTHING_OVERRIDES[case]
    prepare(node)

    assert_skipped(node, node.restart(force=True, check_mode=True, **options), reason)
    assert_skipped(node, node.restart(force=True, **options), reason)
    assert node.lease is None


def test_kube_vip_with_the_addresses_elsewhere_prevents_nothing(node):
    node.stand_ins.run("kube-vip manager", env={"address": f"{FLOATING},2001:db8::1"})

    assert node.restart().outcome == "restarted"


def test_rke2s_apiserver_is_restarted_only_by_force_and_then_alone(machine):
    machine.boot("rke2")
    # With kubelet left alone, such a pod is in no danger.
    machine.pods.append(pod(nodeSelector={"disk": "ssd"}))

    assert_skipped(machine, machine.restart(), "rolling_restart_force")
    assert_skipped(machine, machine.restart(reconnect=True, check_mode=True), "On RKE2")
    assert (machine.restart(force=True).outcome, machine.restarted) == ("restarted", ["apiserver started"])


@pytest.mark.parametrize(
    ("prepare", "reason"),
    [
        (case[0], case[2])
        for case in (NOTHING_OVERRIDES["peer"], FORCE_OVERRIDES["own names"], FORCE_OVERRIDES["kube-vip"])
    ],
)
def test_what_goes_wrong_during_kubelets_restart_still_spares_the_apiserver(node, prepare, reason):
    node.after_kubelet = lambda: prepare(node)

    result = node.restart()

    assert (result.outcome, node.events) == ("skipped", ["lease taken", "kubelet restarted", "lease returned"])
    assert reason in result.reason


def test_another_runs_lease_is_respected(node):
    created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    spec = {"holderIdentity": "cp2", "leaseDurationSeconds": 86400}
    node.lease = {"metadata": {"creationTimestamp": created}, "spec": spec}

    assert_skipped(node, node.restart(force=True), "Another run is restarting cp2")


def test_a_run_that_is_still_at_work_on_the_node_is_not_overtaken(node):
    with open(restart.LOCK, "w") as lock, pytest.raises(Error, match="Another run has been restarting"):
        fcntl.flock(lock, fcntl.LOCK_EX)
        node.restart(timeout=0)

    assert node.events == []


def test_kubelet_is_left_alone_if_its_pods_cannot_be_seen(node):
    node.forbidden.add("/pods")

    result = node.restart()

    assert (result.outcome, node.restarted) == ("restarted", ["apiserver started"])
    assert "left kubelet alone" in result.notes[0]


def test_an_apiserver_that_does_not_come_back_fails_and_frees_the_lease(node):
    node.comes_back = False

    with pytest.raises(Error, match=r"did not come back .* `journalctl -u kubelet` and /var/log/pods"):
        node.restart(timeout=0.5)

    assert node.events == ["lease taken", "kubelet restarted", "lease returned"]


def test_a_pod_that_stays_unready_spares_the_apiserver(node):
    node.after_kubelet = lambda: node.pods[0]["status"].update(conditions=[])

    with pytest.raises(Error, match=r"not Ready again within 0\.5 s: db/pg"):
        node.restart(timeout=0.5)

    assert (node.restarted, node.apiserver.poll()) == (["kubelet restarted"], None)


@pytest.mark.parametrize("check_mode", [False, True])
def test_a_workers_kubelet_is_restarted_only_while_every_pod_fits(node, check_mode):
    node.pods.append(pod(nodeSelector={"disk": "ssd"}))
    assert_skipped(node, node.restart_worker(check_mode=check_mode), "db/pg")

    node.pods.pop()
    assert node.restart_worker(check_mode=check_mode).outcome == "restarted"
    assert node.restarted == ([] if check_mode else ["kubelet restarted"])


@pytest.mark.parametrize("name", ["kubelet.d/site.conf", "kubelet.env", "kubelet.service", "20-kubelet.conf"])
def test_a_kubelet_is_not_restarted_into_settings_that_it_has_never_run_with(node, name):
    edit_later(node, name)
    assert_skipped(node, node.restart_worker(), f" {node.folder / name}. ")

    os.utime(node.folder / name, (0, 0))
    os.utime((node.folder / name).parent, (0, 0))
    assert node.restart_worker().outcome == "restarted"


def test_nor_into_a_program_that_was_upgraded_under_it(machine):
    program = shutil.copy("/bin/sh", machine.folder / "kubelet")
    process = subprocess.Popen([program, "-c", "sleep 600; :"], start_new_session=True)
    machine.stand_ins.adopt(process, "kubelet")
    os.remove(program)

    result = machine.restart_worker()

    assert (result.outcome, process.poll()) == ("skipped", None)
    assert f" {program}. " in result.reason


def test_a_worker_whose_pods_cannot_be_seen_is_restarted_only_by_force(node, monkeypatch):
    monkeypatch.setattr(NodeFile, "changed_at", lambda _file: time.time() + 86400)
    node.forbidden.add("/pods")

    assert_skipped(node, node.restart_worker(force=False), "could not be checked")
    assert "did not wait" in node.restart_worker().notes[0]


def test_a_kubelet_that_is_newer_than_the_file_is_current(node, monkeypatch):
    monkeypatch.setattr(NodeFile, "changed_at", lambda _file: 0)

    assert (node.restart_worker(force=False).outcome, node.events) == ("current", [])
