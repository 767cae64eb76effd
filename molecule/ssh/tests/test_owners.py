"""The role beside the other programs that write the file."""

import json
import re
import time

import pytest

from tools.lab import nodes, observe, scenarios
from tools.lab.base import wait_for
from tools.lab.playbooks import follow

TEMPLATE = "/etc/cloud/templates/hosts.debian.tmpl"
SECRET = "not-for-any-log"
FIFTY_CHANGES = """
- hosts: all
  gather_facts: false
  tasks:
    - ansible.builtin.include_tasks: change.yml
      loop: "{{ range(1, 51) | list }}"
"""
CHANGE = """
- ansible.builtin.include_role: {name: kubehosts.cluster.etchosts}
  vars:
    etchosts_extra_entries: [{address: "198.51.100.{{ item }}", names: [ours]}]
- name: See that it has lasted. One look may catch the other writer's empty file, but a loss would stay.
  ansible.builtin.raw: grep -qx '198.51.100.{{ item }} ours' /etc/hosts
  register: look
  until: look.rc == 0
  delay: 1
"""


def boot_with(node, setting):
    scenarios.enable_cloud_init(node, f"#cloud-config\nmanage_etc_hosts: {setting}\npassword: {SECRET}\n")
    node.write("/etc/cloud/cloud.cfg.d/99_off.cfg", "manage_etc_hosts: false\n")
    nodes.restart(node)


def stop(node, *rivals):
    waits = "".join(f"tail --pid={rival} -s 0.1 -f /dev/null; " for rival in rivals)
    node.run(f"touch /root/stop; {waits} rm /root/stop")


@pytest.mark.parametrize("upgraded", [False, True], ids=["cloud-init-22", "cloud-init-25"])
def test_names_survive_a_reboot_only_with_the_template_edit(peer, cloud, kubespray, play, resolve, upgraded):
    if upgraded:
        scenarios.upgrade_cloud_init(cloud)
    boot_with(cloud, "true")
    assert ("combined-cloud-config.json" in cloud.run("ls /run/cloud-init")) is upgraded
    members = [peer, cloud]
    hosts = kubespray(members)

    warned = play("scale.yml", hosts, variables={"etchosts_cloud_init": "warn"})
    assert (warned.rc, warned.findings("not_persistent")[0]["nodes"]) == (0, ["cloud"])
    audit = play("playbooks/audit.yml", hosts)
    assert (audit.rc != 0, audit.kinds("error")) == (True, {"not_persistent"})
    assert resolve(cloud, "peer") == [peer.address]
    nodes.restart(cloud)
    assert resolve(cloud, "peer") == [""]

    follow(audit.findings("not_persistent")[0]["fix"])
    nodes.restart(cloud)
    assert resolve(cloud, "peer", "cloud.cluster.local") == [node.address for node in members]
    again = play("scale.yml", hosts, "-vvv", "--diff")
    assert (again.rc, again.report["nodes"]["unchanged"]) == (0, ["peer", "cloud"])
    assert SECRET not in again.output + json.dumps(again.report)
    assert play("playbooks/audit.yml", hosts).rc == 0


def test_uninstall_gives_back_the_file_and_the_template_byte_for_byte(peer, cloud, kubespray, play):
    boot_with(cloud, "true")
    hosts = kubespray([peer, cloud])
    digests = f"sha256sum /etc/hosts {TEMPLATE}"
    before = cloud.run(digests).splitlines()
    assert play("scale.yml", hosts).rc == 0
    assert set(cloud.run(digests).splitlines()).isdisjoint(before)

    result = play("playbooks/uninstall.yml", hosts)

    assert result.rc == 0
    assert cloud.run(digests).splitlines() == before
    # cloud-init's own line still has the node's short name.
    gone = {"nodes": ["cloud"], "names": ["cloud.cluster.local", "peer", "peer.cluster.local"]}
    assert gone in result.report["no_longer_resolve"]
    assert result.summary[1].endswith(": cloud, cloud.cluster.local, peer, peer.cluster.local")


def test_a_kubespray_block_pasted_into_the_template_is_taken_over(peer, cloud, kubespray, play, resolve):
    old = "# Ansible inventory hosts BEGIN\n192.0.2.1 peer\n192.0.2.80 wiki\n# Ansible inventory hosts END\n"
    cloud.run(f"cat >>{TEMPLATE}", stdin=old)
    boot_with(cloud, "true")
    assert resolve(cloud, "peer") == ["192.0.2.1"]

    assert play("scale.yml", kubespray([peer, cloud])).rc == 0
    nodes.restart(cloud)

    assert resolve(cloud, "peer", "wiki") == [peer.address, "192.0.2.80"]
    assert "Ansible inventory hosts" not in cloud.read("/etc/hosts")


def test_cloud_inits_respacing_is_no_change(peer, cloud, kubespray, play):
    hosts = kubespray([peer, cloud])
    assert play("scale.yml", hosts).rc == 0
    template = cloud.read(TEMPLATE)
    boot_with(cloud, "localhost")
    assert f"{peer.address}\tpeer.cluster.local\tpeer\n" in cloud.read("/etc/hosts")

    assert play("scale.yml", hosts).report["nodes"]["unchanged"] == ["peer", "cloud"]
    assert cloud.read(TEMPLATE) == template


@pytest.mark.parametrize("tool", ["etcd-manager", "node-resolver"])
def test_fifty_changes_beside_another_writer_lose_nobodys_lines(cloud, kubespray, play, tmp_path, tool):
    base = cloud.read("/etc/hosts")
    (tmp_path / "change.yml").write_text(CHANGE)
    (tmp_path / "play.yml").write_text(FIFTY_CHANGES)
    rival = cloud.spawn("rival.py", tool, "theirs", "0.05")

    result = play(tmp_path / "play.yml", kubespray([cloud]))
    stop(cloud, rival)

    log, final = cloud.read("/root/rival.py.log").splitlines(), cloud.read("/etc/hosts")
    assert result.rc == 0
    assert [lines[0] for lines in result.summaries] == ["1 node: 1 changed."] * 50
    assert len(log) > 50
    assert [line for line in log if not line.startswith("kept")] == []
    assert final.startswith(base)
    assert log[-1].removeprefix("kept ") in final
    assert "198.51.100.50 ours\n" in final
    assert tool in result.findings("foreign_block")[0]["detail"]


def test_one_run_mends_a_file_that_two_writers_have_wiped(peer, cloud, kubespray, play, resolve, ssh):
    hosts = kubespray([peer, cloud])
    assert play("scale.yml", hosts).rc == 0

    def race():
        rivals = [cloud.spawn("rival.py", "etcd-manager", name, "0") for name in ("etcd", "etcd-events")]
        time.sleep(1)
        stop(cloud, *rivals)
        text = cloud.read("/etc/hosts")
        return text if text.startswith("# Begin") and not re.search("local|kubehosts", text) else None

    theirs = wait_for("one writer to read the other's empty file", race)

    result = play("scale.yml", hosts)

    assert (result.rc, result.findings("localhost_missing")[0]["nodes"]) == (0, ["cloud"])
    assert ssh(cloud).check_output("getent ahostsv4 localhost").startswith("127.0.0.1 ")
    assert resolve(cloud, "peer") == [peer.address]
    assert theirs in cloud.read("/etc/hosts")


def test_a_file_that_a_machine_config_lists_is_not_written(peer, cloud, kubespray, play, resolve):
    files = [{"path": "/etc/hosts", "contents": {"source": f"data:,{SECRET}"}}]
    config = {"metadata": {"name": "rendered-master-1f"}, "spec": {"config": {"storage": {"files": files}}}}
    cloud.write("/etc/machine-config-daemon/currentconfig", json.dumps(config))
    hosts = kubespray([peer, cloud])
    before = observe.hosts_files([cloud])

    refused = play("scale.yml", hosts, "-vvv")

    assert refused.rc != 0
    assert observe.hosts_files([cloud]) == before
    assert refused.report["nodes"]["changed"] == ["peer"]
    assert "rendered-master-1f" in refused.findings("machine_config_owned")[0]["detail"]
    assert SECRET not in refused.output
    assert play("scale.yml", hosts, variables={"etchosts_override_machine_config": True}).rc == 0
    assert resolve(cloud, "peer") == [peer.address]
