"""The guard under a real systemd, on a node of its own. The other hosts are only listed."""

import json
import re
import time

import pytest

from tools.lab import guard, nodes, scenarios
from tools.lab.base import wait_for
from tools.lab.guard import FOLDER, GUARDED, UNIT
from tools.lab.nodes import Node

OTHERS = [Node(f"listed{number}", f"10.98.1.4{number}") for number in range(1, 5)]
ON = {"etchosts_guard": True}
FINGERPRINT = f"stat -c '%n %i %y' /etc/hosts /etc/systemd/system/{UNIT} {FOLDER}/{{guard.pyz,state.json}}"


@pytest.fixture
def node():
    nodes.recreate(GUARDED)
    yield GUARDED
    print("\n".join(guard.journal(GUARDED)))  # pytest shows it if the test fails
    nodes.remove(GUARDED)


@pytest.fixture
def hosts(inventory):
    return lambda others=OTHERS: inventory({"etchosts_nodes": [GUARDED], "others": others})


@pytest.fixture
def scale(play, hosts):
    return lambda *arguments, others=OTHERS, **variables: play(
        "scale.yml", hosts(others), *arguments, variables=variables
    )


@pytest.fixture
def audit(play, hosts):
    return lambda: play("playbooks/audit.yml", hosts())


def test_each_kind_of_damage_is_mended_logged_and_reported(node, scale, audit, resolve):
    node.run("echo '192.0.2.9 wiki' >>/etc/hosts")
    assert scale(**ON, etchosts_guard_metrics="/usr/local/textfile").rc == 0

    trials = guard.damage(node, "trial", 4)

    assert [(trial["seconds"] is not None, trial["lost"]) for trial in trials] == [(True, [])] * 4
    assert resolve(node, "listed1", "long-gone") == [OTHERS[0].address, ""]
    repairs = [line for line in guard.journal(node) if re.match(r"Repaired /etc/hosts in \d+\.\d+ s: ", line)]
    causes = [
        "the file was empty",
        "the block was missing; localhost was",
        "the file was missing",
        "also had long-gone",
    ]
    assert [cause in line for cause, line in zip(causes, repairs, strict=True)] == [True] * 4
    assert "192.0.2.9 wiki" in node.read(repairs[0].rpartition("The last good file is ")[2])
    assert "\nkubehosts_guard_repairs_total 4\n" in node.run(
        "setpriv --reuid=65534 cat /usr/local/textfile/kubehosts_guard.prom"
    )
    found = audit()
    assert (found.rc, found.kinds("warning")) == (0, {"guard_saw_loss"})
    assert '"192.0.2.9 wiki"' in found.findings("guard_saw_loss")[0]["detail"]
    assert "4 repairs since the last run" in found.findings("guard_repairs")[0]["detail"]
    assert scale().report["nodes"]["unchanged"] == [node.name]
    assert audit().findings("guard_repairs") == []

    node.run("chown ops /etc/hosts; chmod 664 /etc/hosts")
    wait_for("a copy with that mode", lambda: node.run(f"stat -c %a {FOLDER}/hosts") == "664\n")
    for script in ("rm /etc/hosts", "mv $(mktemp -p /etc) /etc/hosts"):
        node.run(script)
        guard.wait_for_text(node, "listed1")
        assert node.run("stat -c '%U %a' /etc/hosts") == "ops 664\n"

    # Once with the file open all along, and once closing it in between.
    for script in ("{ sleep 0.3; cat; } >/etc/hosts", ": >/etc/hosts; sleep 0.3; cat >>/etc/hosts"):
        time.sleep(1.1)
        theirs = "127.0.0.1 localhost\n# Begin host entries managed by etcd-manager[a]\n192.0.2.5 etcd-a\n# End\n"
        node.run(script, stdin=theirs)
        guard.wait_for_text(node, "listed1")
        assert node.read("/etc/hosts").startswith(theirs + "# BEGIN kubehosts cluster nodes\n")


def test_it_is_installed_once_never_undoes_a_run_and_leaves_no_trace(node, scale, play, hosts, tmp_path):
    pristine = node.read("/etc/hosts")
    assert scale("--check", **ON).report["nodes"]["changed"] == [node.name]
    assert guard.traces(node) == []
    first = scale(**ON, etchosts_guard_metrics="/var/lib/textfile")
    assert first.findings("guard_changed")[0]["detail"] == "the guard is installed."
    assert node.run(f"stat -c %a {FOLDER} {FOLDER}/state.json") == "700\n600\n"
    before = guard.pid(node), node.run(FINGERPRINT)

    assert scale(**ON).recap("changed") == set()
    assert scale("--check", others=OTHERS[:3]).rc == 0
    assert scale(others=OTHERS[:1]).kinds("error") == {"loss_guard"}
    assert scale(others=[]).kinds("error") == {"other_cluster"}
    assert (guard.pid(node), node.run(FINGERPRINT)) == before
    node.run(": >/etc/hosts")
    guard.wait_for_text(node, "listed4")

    assert scale(others=OTHERS[:3]).rc == 0
    task = {"kubehosts.cluster.hosts_block": {"block": "192.0.2.9 wiki", "marker": "# {mark} wiki"}}
    (tmp_path / "other.yml").write_text(json.dumps([{"hosts": node.name, "gather_facts": False, "tasks": [task]}]))
    assert play(tmp_path / "other.yml", hosts()).rc == 0
    text = node.read("/etc/hosts")
    assert ("listed3" in text, "listed4" in text, "wiki" in text) == (True, False, True)
    assert sum("Repaired" in line for line in guard.journal(node)) == 1

    assert play("playbooks/uninstall.yml", hosts()).rc == 0
    assert node.read("/etc/hosts") == "127.0.0.1 localhost\n# BEGIN wiki\n192.0.2.9 wiki\n# END wiki\n" != pristine
    assert guard.traces(node) == []


def test_audit_names_a_fight_and_a_guard_that_is_stopped_outdated_or_without_state(node, scale, audit):
    assert scale(**ON).rc == 0

    assert guard.damage(node, "fight", 4) == [{"undone": 5}]

    (fight,) = audit().findings("guard_backing_off")
    assert (fight["severity"], "# Managed by the rival" in fight["detail"]) == ("error", True)
    assert sum("one repair a minute" in line for line in guard.journal(node)) == 1
    assert scale().rc == 0
    wait_for("the back-off to end", lambda: "prompt again" in guard.journal(node)[-1])

    node.run(f"sed -i s/listed1/listed9/ {FOLDER}/state.json; echo '127.0.0.1 localhost' >/etc/hosts")
    assert "state.json is damaged" in audit().findings("guard_refusing")[0]["detail"]
    assert node.read("/etc/hosts") == "127.0.0.1 localhost\n"

    node.run(f"systemctl stop {UNIT}; echo >>{FOLDER}/guard.pyz")
    assert "guard_outdated" in audit().kinds("warning")
    unset = scale()
    assert unset.findings("guard_changed")[0]["detail"] == "the guard is replaced."
    assert ("guard_stopped" in unset.kinds("warning"), guard.pid(node)) == (True, 0)
    assert scale(**ON).rc == 0
    assert audit().kinds("error", "warning") == set()

    assert scale(etchosts_guard=False).rc == 0
    assert (guard.traces(node), "listed1" in node.read("/etc/hosts")) == ([], True)


def test_it_carries_on_after_sigkill_in_a_write_and_a_reboot_with_cloud_init(node, scale, resolve):
    assert scale(**ON, etchosts_cloud_init="warn").rc == 0
    in_write = []
    while not any(in_write):
        assert len(in_write) < 12, "No kill landed in a write."
        for kill in guard.damage(node, "kill", 2, seed=len(in_write)):
            assert (kill["whole"], kill["mended"], kill["left"]) == (True, True, [])
            in_write.append(kill["in_write"])

    scenarios.enable_cloud_init(node, "#cloud-config\nmanage_etc_hosts: true\n")
    # It stands in for kubelet, which copies the file as it starts a pod.
    unit = "[Service]\nType=oneshot\nExecStart=cp /etc/hosts /run/copy\n[Install]\nWantedBy=multi-user.target\n"
    node.write("/etc/systemd/system/kubelet.service", unit)
    node.run("systemctl enable kubelet")
    nodes.restart(node)

    copy = node.read("/run/copy")
    assert ("manage_etc_hosts" in copy, "listed1" in copy) == (True, True)
    assert resolve(node, "listed1") == [OTHERS[0].address]
    waits_for = node.run(f"systemctl list-dependencies --after --all --plain {UNIT}")
    assert ("cloud-init.service" in waits_for, "cloud-final" in waits_for) == (True, False)


def test_without_systemd_it_fails_and_writes_nothing(plain, kubespray, play):
    before = plain[0].read("/etc/hosts")

    result = play("scale.yml", kubespray(plain[:1]), variables=ON)

    assert (result.rc, "does not run systemd" in result.findings("failed")[0]["detail"]) == (2, True)
    assert (plain[0].read("/etc/hosts"), plain[0].run("ls /var/lib").count("kubehosts")) == (before, 0)


def test_it_starts_again_after_an_upgrade_has_removed_its_python(node, scale):
    node.run("mkdir /opt/old; cp --dereference /usr/bin/python3 /opt/old/python3.11")
    assert scale(**ON, ansible_python_interpreter="/opt/old/python3.11").rc == 0
    assert node.run(f"readlink /proc/{guard.pid(node)}/exe") == "/opt/old/python3.11\n"

    node.run(f"rm -r /opt/old; systemctl restart {UNIT}; : >/etc/hosts")

    guard.wait_for_text(node, "listed1")
