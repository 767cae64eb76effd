import json
import os
import signal
import subprocess

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._control.apiserver import Apiserver
from ansible_collections.kubehosts.cluster.plugins.module_utils._control.kubelet_check import judge, unchecked
from ansible_collections.kubehosts.cluster.plugins.module_utils._control.records import KubeletCheck
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.detect import Installation
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.table import UNKNOWN
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.client import Answer, is_local
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.nodes import ClusterNode
from ansible_collections.kubehosts.cluster.plugins.module_utils._system import processes


def apiserver(*flags, name="kube-apiserver"):
    return Apiserver(processes.Process(os.getpid(), 0, name, (name, *flags)), Installation(UNKNOWN, []))


@pytest.mark.parametrize(
    ("flags", "endpoint"),
    [
        ((), ("127.0.0.1", 6443)),
        (("--secure-port", "443", "--bind-address=0.0.0.0"), ("127.0.0.1", 443)),
        (("--secure_port=1", "--secure-port=8443", "--bind-address=127.0.0.7"), ("127.0.0.7", 8443)),
        (("--bind-address=::", "--advertise-address=127.0.0.8"), ("127.0.0.8", 6443)),
    ],
)
def test_where_it_listens_comes_from_its_flags(flags, endpoint):
    found = apiserver(*flags)

    assert (found.address, found.port) == endpoint


def test_address_types_add_up_and_default_to_the_host_name():
    flag = "--kubelet-preferred-address-types"

    assert apiserver(f"{flag}=InternalDNS,Hostname", flag, "InternalIP").address_types() == [
        "InternalDNS",
        "Hostname",
        "InternalIP",
    ]
    assert apiserver().address_types()[0] == "Hostname"


@pytest.mark.parametrize(("text", "seconds"), [("", 0), ("70s", 70), ("1m10s", 70), ("1.5s", 1.5), ("500ms", 0.5)])
def test_go_durations(text, seconds):
    assert processes.go_duration(text) == seconds


def test_loopback_is_local():
    assert is_local("127.0.0.2")


def test_a_signal_never_reaches_another_process_with_the_same_id():
    with subprocess.Popen(["sleep", "60"]) as child:
        with open(f"/proc/{child.pid}/stat") as stat:
            started = int(stat.read().split()[21])
        processes.Process(child.pid, started - 1, "sleep", ()).signal(signal.SIGKILL)
        processes.Process(child.pid, started, "sleep", ()).signal(signal.SIGTERM)

        assert child.wait(30) == -signal.SIGTERM


def test_the_target_is_the_first_address_of_the_first_type_that_the_node_has():
    addresses = [("InternalIP", "10.0.0.5"), ("InternalIP", "fd00::5"), ("Hostname", "w5"), ("Hostname", "other")]
    node = {"metadata": {"name": "w5"}, "status": {"addresses": [{"type": t, "address": a} for t, a in addresses]}}

    found = unchecked(ClusterNode.of(node), ["InternalDNS", "Hostname", "InternalIP"])

    assert (found.target, found.internal_ips, found.ready) == ("w5", ["10.0.0.5", "fd00::5"], False)


def status(code, message):
    return Answer(code, json.dumps({"kind": "Status", "message": message}).encode())


@pytest.mark.parametrize(
    ("answer", "target", "verdict"),
    [
        (Answer(200, b'{"node": {"nodeName": "w1"}}'), "known", "ok"),
        (Answer(200, b'# TYPE kubelet_node_name gauge\nkubelet_node_name{node="w1"} 1\n'), "known", "ok"),
        (Answer(200, b'{"node": {"nodeName": "w2"}}'), "known", "wrong_node"),
        (Answer(200, b"ok"), "known", "unchecked"),
        (
            status(503, "tls: failed to verify certificate: x509: certificate is valid for w2"),
            "known",
            "bad_certificate",
        ),
        (Answer(500, b"Authorization error (user=kube-apiserver, verb=get)"), "known", "unchecked"),
        (Answer(500, b"Authorization error (user=kube-apiserver, verb=get)"), "astray", "down"),
        (Answer(401, b"Unauthorized"), "known", "down"),
        (Answer(401, b"Unauthorized"), "astray", "wrong_node"),
        (status(401, "Unauthorized"), "astray", "unchecked"),
        (status(400, "lookup w2 on 10.0.0.1:53: no such host"), "w2", "unresolved"),
        (status(503, "dial tcp: lookup w2 on [::1]:53: read: connection refused"), "w2", "unresolved"),
        (status(400, "address not allowed"), "known", "unresolved"),
        (status(503, "dial tcp 10.0.0.2:10250: connect: no route to host"), "known", "down"),
        (Answer(0, b"", timed_out=True), "w2", "unresolved"),
        (Answer(0, b"", timed_out=True), "Known", "down"),
        (Answer(0, b"", timed_out=True), "10.0.0.2", "down"),
        (status(403, 'cannot get resource "nodes/proxy"'), "known", "unchecked"),
        (Answer(0, b"Connection refused"), "known", "unchecked"),
    ],
)
def test_what_an_answer_says_of_the_way_to_a_kubelet(answer, target, verdict):
    check = KubeletCheck("w1", ["192.0.2.21"], target=target)

    assert judge(answer, check, {"known": {"192.0.2.21"}, "astray": {"192.0.2.99"}}).status == verdict


def test_a_failed_readiness_check_is_named():
    assert Answer(500, b"[+]ping ok\n[-]etcd failed: reason withheld\n").message() == "HTTP 500, failing checks: etcd"
