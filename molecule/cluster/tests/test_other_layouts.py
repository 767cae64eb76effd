"""Control planes that kubeadm would not set up."""

import shlex

import yaml

from tools.lab import nodes, observe, workloads
from tools.lab.cluster import CONTROL_PLANES, CP1, CP2, CP3, TRIPLE

SHUTDOWN_DELAY = 6


def rename_kubelets_unit(node):
    node.run("""
        systemctl disable --now kubelet
        mv /etc/systemd/system/{kubelet,node-agent}.service
        sed -i 's|--config=|--config-dir=/etc/kubernetes/kubelet.d &|' /etc/systemd/system/node-agent.service
        mkdir -p /etc/kubernetes/kubelet.d/site
        { grep -E '^(apiVersion|kind):' /var/lib/kubelet/config.yaml; echo 'healthzPort: 10268'; } \\
            >/etc/kubernetes/kubelet.d/site/health.conf
        systemctl daemon-reload
        systemctl start node-agent
    """)


def harden_apiserver(node):
    pod = yaml.safe_load(workloads.stop_apiserver(node))
    (container,) = pod["spec"]["containers"]
    container["command"] += ["--anonymous-auth=false", f"--shutdown-delay-duration={SHUTDOWN_DELAY}s"]
    for probe in ("livenessProbe", "readinessProbe", "startupProbe"):
        del container[probe]  # kubelet's probes are anonymous
    workloads.start_apiserver(node, yaml.safe_dump(pod))


def run_apiserver_as_unit(node):
    (container,) = yaml.safe_load(workloads.stop_apiserver(node))["spec"]["containers"]
    unit = f"[Service]\nExecStart=/usr/local/bin/{shlex.join(container['command'])}\nRestart=on-failure\n"
    node.write("/etc/systemd/system/api.service", unit)
    node.run("systemctl daemon-reload; systemctl start api")
    TRIPLE.wait_until_serving(node)


def test_other_units_anonymous_auth_off_and_a_shutdown_delay(triple, assert_rolled):
    changes = {CP1: rename_kubelets_unit, CP2: harden_apiserver, CP3: run_apiserver_as_unit}
    nodes.each(lambda node: changes[node](node), changes)
    triple.groups = {"brains": CONTROL_PLANES, "muscle": [TRIPLE.worker]}
    triple.add_name()
    assert triple.scale("--tags", "etchosts", "--skip-tags", "refresh").rc == 0
    # A host process reads the node's own file.
    assert triple.module(CP3, "control_plane_restart")["outcome"] == "current"
    before = triple.pids()

    with observe.polling(CONTROL_PLANES) as polls:
        result = triple.scale(rolling_restart_force=True)

    assert result.rc == 0
    assert result.findings("api_unavailable") == []
    assert triple.restarted_since(before) == {
        (node.name, program) for node in CONTROL_PLANES for program in ("kubelet", "kube-apiserver")
    }
    assert_rolled(polls, with_shutdown_delay=[CP2])
    # It logs this only if it lives through its delay.
    assert "Stopped listening on" in CP2.run("cat /var/log/pods/*kube-apiserver*/*/*.log")
