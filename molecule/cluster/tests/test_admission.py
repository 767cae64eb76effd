"""A new kubelet admits every pod again, and ends one that no longer fits its Node."""

from tools.lab.base import wait_for
from tools.lab.cluster import CP1, WA
from tools.lab.workloads import Pod, apiserver_hosts

SELECTOR = {"nodeSelector": {"disk": "ssd"}}
TERM = {"matchExpressions": [{"key": "disk", "operator": "Exists"}]}
AFFINITY = {
    "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [TERM]}}}
}


def start_and_take_the_label_away(admin, node, **specs):
    admin.kubectl("label", "node", node.name, "disk=ssd")
    try:
        admin.start(*(Pod(name, node, spec=spec) for name, spec in specs.items()))
    finally:
        admin.kubectl("label", "node", node.name, "disk-")


def states(admin, *pods):
    template = "--output=go-template={{.status.phase}}{{with .status.reason}} {{.}}{{end}}"
    return [admin.kubectl("get", "pod", pod, template) for pod in pods]


def test_a_workers_kubelet_is_left_alone_where_a_new_one_would_end_a_pod(single):
    start_and_take_the_label_away(single, WA, selects=SELECTOR, requires=AFFINITY)
    WA.run("touch /etc/hosts")
    before = single.pids()

    result = single.module(WA, "kubelet_restart", force=True, timeout=30)

    assert (states(single, "selects", "requires"), single.restarted_since(before)) == (["Running"] * 2, set())
    assert result["outcome"] == "skipped"
    assert "default/requires" in result["reason"]
    assert "default/selects" in result["reason"]

    WA.run("systemctl restart kubelet")
    ended = ["Failed NodeAffinity"] * 2
    wait_for("the new kubelet to end both", lambda: states(single, "selects", "requires") == ended)


def test_a_control_plane_with_such_a_pod_gets_the_names_in_place(triple):
    start_and_take_the_label_away(triple, CP1, selects=SELECTOR)
    name, _address = triple.add_name(CP1)
    before = triple.pids()

    result = triple.scale(rolling_restart_timeout=30)

    assert (result.rc, states(triple, "selects"), triple.restarted_since(before)) == (0, ["Running"], set())
    assert "default/selects" in result.findings("restart_skipped")[0]["detail"]
    assert name in apiserver_hosts(CP1)


def test_a_kubelet_is_left_alone_while_it_has_settings_that_would_leave_a_pod_no_room(single):
    single.start(Pod("large", WA, container={"resources": {"requests": {"cpu": "500m"}}}))
    cpus = int(single.kubectl("get", "node", WA.name, "--output=jsonpath={.status.capacity.cpu}"))
    # Settings from the second in which kubelet started count as those that it has.
    wait_for("kubelet to be older", lambda: int(WA.run("ps -o etimes= -C kubelet")) > 2)
    WA.run(f"echo 'systemReserved: {{cpu: {cpus * 1000 - 400}m}}' >>/var/lib/kubelet/config.yaml")
    before = single.pids()

    result = single.module(WA, "kubelet_restart", force=True, timeout=30)

    assert (states(single, "large"), single.restarted_since(before)) == (["Running"], set())
    assert (result["outcome"], "never run with: /var/lib/kubelet/config.yaml." in result["reason"]) == ("skipped", True)

    def is_refused():
        # A new kubelet may still go by the room that the one before it has reported.
        WA.run("systemctl restart kubelet; sleep 3")
        return "OutOfcpu" in single.kubectl("get", "events", "--field-selector=involvedObject.name=large")

    wait_for("a new kubelet to refuse the pod", is_refused)
    wait_for("the pod to end", lambda: states(single, "large") != ["Running"])
