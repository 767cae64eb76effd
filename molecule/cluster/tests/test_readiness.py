"""A new kubelet takes its pods for unready until it has probed them, so the roll waits for them."""

import json
from datetime import datetime

from tools.lab import cluster
from tools.lab.cluster import CP1, CP2, WA
from tools.lab.workloads import Pod

PASSES = {"exec": {"command": ["busybox", "true"]}, "timeoutSeconds": 30}


def slow(node, period):
    probes = {
        "startupProbe": {**PASSES, "periodSeconds": period},
        "readinessProbe": {**PASSES, "periodSeconds": period, "successThreshold": 3},
    }
    return Pod(f"slow-{node.name}", node, container=probes)


def start_one_that_stays_unready(admin, node):
    """Its probe fails from now on, which only a new kubelet holds against it."""
    probe = {**PASSES, "exec": {"command": ["busybox", "test", "!", "-e", "/broken"]}, "periodSeconds": 1}
    (pod,) = admin.start(Pod("fragile", node, container={"readinessProbe": {**probe, "failureThreshold": 9999}}))
    pod.run(": >/broken")


def ready_since(pod):
    """Return the second in which it last turned Ready, or None if it is not."""
    status = json.loads(cluster.of(pod.node).kubectl("get", "pod", pod.name, "--output=json"))["status"]
    (ready,) = (one for one in status["conditions"] if one["type"] == "Ready")
    return datetime.fromisoformat(ready["lastTransitionTime"]).timestamp() if ready["status"] == "True" else None


def kubelet_start(node):
    return int(node.run("systemctl show --value --timestamp=unix --property ExecMainStartTimestamp kubelet")[1:])


def test_a_slow_pod_is_ready_before_the_next_control_plane_and_at_the_end(triple, measured):
    first, last = triple.start(slow(CP1, 6), slow(CP2, 2))
    triple.add_name(CP1, CP2)

    result = triple.scale()

    last_ready, first_ready = ready_since(last), ready_since(first)
    assert (result.rc, [item["node"] for item in result.report["restarted"]]) == (0, ["cp1", "cp2"])
    assert kubelet_start(CP1) < first_ready <= kubelet_start(CP2) < last_ready
    measured(f"the pod was Ready {first_ready - kubelet_start(CP1):.0f} s after its kubelet started")


def test_a_pod_that_the_new_kubelet_takes_up_late_is_awaited(single):
    """kubelet probes a pod only once it has its volumes, and until then the API shows the old kubelet's Ready."""
    volume = ({"hostPath": {"path": "/run/late", "type": "File"}}, {"mountPath": "/late"})
    WA.write("/run/late", "")
    (pod,) = single.start(
        Pod("late", WA, mounts=[volume], container={"readinessProbe": {**PASSES, "periodSeconds": 1}})
    )
    WA.run("""
        rm /run/late
        setsid sh -c "tail --pid=$(pidof kubelet) -f /dev/null; sleep 12; touch /run/late" &>/dev/null &
    """)

    result = single.module(WA, "kubelet_restart", force=True)

    assert kubelet_start(WA) < (ready_since(pod) or 0)
    assert (result["outcome"], result["notes"]) == ("restarted", [])


def test_a_workers_restart_fails_on_a_pod_that_stays_unready(single):
    start_one_that_stays_unready(single, WA)

    result = single.module(WA, "kubelet_restart", force=True, timeout=30)

    assert (result["rc"], result["changed"]) == (2, True)
    assert "default/fragile" in result["msg"]
