"""What is restarted on each distribution, and what never is."""

import signal
import socket

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._control import kubelet, method
from ansible_collections.kubehosts.cluster.plugins.module_utils._control.apiserver import Apiserver
from ansible_collections.kubehosts.cluster.plugins.module_utils._control.restart import Request, lease_seconds
from ansible_collections.kubehosts.cluster.plugins.module_utils._pods.node_file import FileOptions


def apiserver(stand_ins):
    node = stand_ins.installation()
    return Apiserver(node.apiserver(), node)


def units(stand_ins, given=None):
    """Return the apiserver's unit, and kubelet's if that is restarted as well."""
    chosen = method.choose(apiserver(stand_ins), given)
    return chosen.unit, chosen.kubelet_unit


def test_kubeadms_apiserver_gets_a_signal_after_kubelets_restart(stand_ins):
    stand_ins.run("kubelet --config=/var/lib/kubelet/config.yaml", unit="kubelet")
    stand_ins.run("kube-apiserver", in_pod=True)
    stand_ins.run("etcd", in_pod=True)

    assert units(stand_ins) == (None, "kubelet")


def test_kubeaszs_programs_have_a_unit_each(stand_ins):
    for name in ("kubelet", "kube-apiserver", "etcd"):
        stand_ins.run(name, unit=name)

    assert units(stand_ins) == ("kube-apiserver", "kubelet")
    assert units(stand_ins, given="etcd.service") == ("kube-apiserver", None)


@pytest.mark.parametrize(("unit", "given"), [("rke2-server", None), ("renamed", "renamed")])
def test_rke2s_apiserver_is_signalled_alone(stand_ins, unit, given):
    stand_ins.run("rke2 server", "kubelet", unit=unit)
    stand_ins.run("kube-apiserver", in_pod=True)

    assert units(stand_ins, given) == (None, None)


@pytest.mark.parametrize(("program", "unit"), [("k3s-server", "k3s"), ("kubelite", "snap.microk8s.daemon-kubelite")])
def test_one_process_with_both_is_restarted_once(stand_ins, program, unit):
    stand_ins.run(program, unit=unit)

    assert units(stand_ins) == (unit, None)
    assert method.choose(apiserver(stand_ins), None).takes_kubelet


def test_k3s_with_etcd_is_never_restarted_wherever_its_data_is(stand_ins, tmp_path):
    log = tmp_path / "elsewhere/server/db/etcd/member/wal/0000000000000000-0000000000000000.wal"
    log.parent.mkdir(parents=True)
    stand_ins.run("k3s-server", unit="k3s", holds=[str(log)])

    with pytest.raises(Error, match="shares its unit with etcd"):
        units(stand_ins)


@pytest.mark.parametrize(
    ("commands", "unit", "refusal"),
    [
        (("k0s controller --data-dir=/data", "etcd", "kube-apiserver"), "k0scontroller", "shares its unit with etcd"),
        (("kube-up.sh", "etcd", "kube-apiserver"), "kube-apiserver", "shares its unit with etcd"),
        (("kube-apiserver --openshift-config=/config.yaml",), None, "forceRedeploymentReason"),
        (("containerd-shim", "kube-apiserver"), "kube-apiserver", "Neither kubelet nor systemd"),
    ],
)
def test_other_apiservers_that_are_never_restarted(stand_ins, commands, unit, refusal):
    stand_ins.run(*commands, unit=unit)

    with pytest.raises(Error, match=refusal):
        units(stand_ins)


@pytest.mark.parametrize(
    ("commands", "unit", "pod", "outcome"),
    [
        (("kubelet",), "kubelet", None, "restarted"),
        (("kubelet",), "kubelet", "etcd", "restarted"),
        (("k0s worker", "kubelet"), "k0sworker", None, "restarted"),
        (("k0s controller --enable-worker", "etcd", "kube-apiserver", "kubelet"), "k0scontroller", None, "skipped"),
        (("k0s controller --enable-worker", "kubelet"), "k0scontroller", None, "skipped"),
        (("rke2 agent", "kubelet"), "rke2-agent", None, "restarted"),
        (("rke2 server", "kubelet"), "rke2-server", "etcd", "skipped"),
        (("k3s-server",), "k3s", None, "skipped"),
        (("kubelite",), "snap.microk8s.daemon-kubelite", None, "skipped"),
    ],
)
def test_only_a_workers_unit_is_restarted_as_kubelet(stand_ins, monkeypatch, commands, unit, pod, outcome):
    stand_ins.run(*commands, unit=unit)
    if pod:
        stand_ins.run(pod, in_pod=True)
    monkeypatch.setattr(kubelet, "installation", stand_ins.installation)

    result = kubelet.restart_worker(None, FileOptions(), force=True, timeout=1, check_mode=True)

    assert result.outcome == outcome
    assert (unit in result.reason) == (outcome == "skipped")


def serving(stand_ins, serves_on):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    return stand_ins.run(f"kube-apiserver --secure-port={port}", port=port, serves_on=serves_on)


def test_an_apiserver_is_killed_once_its_port_has_closed(stand_ins):
    process = serving(stand_ins, serves_on=0.2)

    method.stop(apiserver(stand_ins), None)

    assert process.wait(30) == -signal.SIGKILL


def test_an_apiserver_is_never_killed_while_its_port_is_open(stand_ins):
    process = serving(stand_ins, serves_on=600)

    with pytest.raises(Error, match="still serves"):
        method.stop(apiserver(stand_ins), None, drain=0.3)

    assert process.poll() is None


def test_the_lease_outlasts_any_shutdown_delay():
    assert lease_seconds(Request(timeout=1), shutdown_delay=3600) > 3600 + method.DRAIN


def test_kubelets_last_drop_in_wins_also_from_a_subfolder(stand_ins, tmp_path):
    files = {"config.yaml": 1, "d/10.conf": 2, "d/20/a.conf": 3, "d/20-site/deep/a.conf": 4, "d/30.conf.off": 5}
    for name, port in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"kind: KubeletConfiguration\n# healthzPort: 9\nhealthzPort: {port}\n")
    stand_ins.run(f"kubelet --config {tmp_path}/config.yaml --config-dir={tmp_path}/d")

    assert kubelet.setting(stand_ins.installation().kubelet(), "healthz-port", "healthzPort", "10248") == "4"
