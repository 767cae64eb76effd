"""The wait for a node's pods after its kubelet has restarted."""

import time
from types import SimpleNamespace

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._control import (
    readiness,
)
from ansible_collections.kubehosts.cluster.plugins.module_utils._system import processes

from tests.support.tls_apiserver import sign_in


def pod(name, ready="True", since="before", phase="Running", reason="", **container):
    condition = {"type": "Ready", "status": ready, "lastTransitionTime": since}
    return {
        "metadata": {"uid": name, "namespace": "default", "name": name},
        "spec": {"containers": [container]},
        "status": {"phase": phase, "reason": reason, "conditions": [condition]},
    }


def watch(folder, serve, *lists, version="v1.34.3"):
    lease = [(200, {"spec": {"renewTime": f"{year}-01-01T00:00:00.000000Z"}}) for year in (1969, 2000)]
    answers = {
        "/api/v1/pods": [(200, {"items": pods}) for pods in lists],
        "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/w1": lease,
        "/api/v1/nodes/w1": [(200, {"status": {"nodeInfo": {"kubeletVersion": version}}})],
    }
    return readiness.ReadyPods(sign_in(folder, serve(answers=answers)), "w1")


@pytest.fixture
def clock(monkeypatch):
    """The waits' own clock, which moves only when they sleep."""
    slept = []
    clock = SimpleNamespace(monotonic=lambda: sum(slept), sleep=slept.append)
    for module in (readiness, processes):
        monkeypatch.setattr(module, "time", SimpleNamespace(**{**vars(time), **vars(clock)}))
    return clock


READINESS, STARTUP = ({kind: {"periodSeconds": 1}} for kind in ("readinessProbe", "startupProbe"))
OLD, RESET = pod("late", **READINESS), pod("late", since="now", **READINESS)


@pytest.mark.parametrize("version", ["v1.34.3", "v1.9.11", "v1.30.2+k3s1", ""])
@pytest.mark.parametrize("beside", [[], [pod("early", since="now", **READINESS)]], ids=["alone", "beside another"])
def test_the_old_kubelets_ready_does_not_count_however_long_it_stays(serve, tmp_path, clock, version, beside):
    broken = pod("late", "False", "now", **READINESS)
    lists = [OLD, pod("early", **READINESS)], *[[OLD, *beside]] * 20, [broken, *beside]
    pods = watch(tmp_path, serve, *lists, version=version)

    with pytest.raises(Error, match="within 15 s: default/late"):
        pods.await_new_kubelet(0, timeout=15)


def test_a_startup_probe_has_a_period_from_the_new_kubelets_first_reset(serve, tmp_path, clock):
    fine, broken = pod("starts", **STARTUP), pod("starts", "False", "now", **STARTUP)
    pods = watch(tmp_path, serve, *[[OLD, fine]] * 20, *[[RESET, fine]] * 4, [RESET, broken])

    with pytest.raises(Error, match="within 20 s: default/starts"):
        pods.await_new_kubelet(0, timeout=20)


@pytest.mark.parametrize(
    ("version", "after", "waited"),
    [("v1.34.3", RESET, 4.5), ("v1.35.0", OLD, 4.5), ("v1.34.3", OLD, 15)],
    ids=["reset", "kept, as this version does", "never reset"],
)
def test_a_pod_that_is_ready_holds_up_a_restart_only_while_a_reset_may_come(
    serve, tmp_path, clock, version, after, waited
):
    pods = watch(tmp_path, serve, [OLD], [after], version=version)

    pods.await_new_kubelet(0, timeout=15)

    assert clock.monotonic() == waited


def test_only_pods_that_were_ready_and_should_be_again_are_named(serve, tmp_path):
    before = [*map(pod, ("stuck", "refused", "finished", "deleted", "fine")), pod("never", "False")]
    after = [
        pod("stuck", "False"),
        pod("refused", "False", phase="Failed", reason="NodeAffinity"),
        pod("finished", "False", phase="Succeeded"),
        pod("fine"),
        pod("never", "False"),
        pod("new", "False"),
    ]
    pods = watch(tmp_path, serve, before, after)

    with pytest.raises(Error, match=r"within 0.1 s: default/refused, default/stuck\. See"):
        pods.await_new_kubelet(0, timeout=0.1)
