"""The cluster's own Nodes as the inventory."""

import json

import pytest

from tools.lab import playbooks, workloads
from tools.lab.cluster import WA
from tools.lab.nodes import SSH_VARIABLES


@pytest.fixture
def discovered(single, tmp_path):
    source = tmp_path / "lab.kubehosts.yml"
    source.write_text(
        json.dumps(
            {"plugin": "kubehosts.cluster.nodes", "kubeconfig": str(single.cluster.admin_conf), "names": ["solo", "w?"]}
        )
    )
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/kubehosts_discovered.yml").write_text(json.dumps(SSH_VARIABLES))
    return source


def test_a_worker_in_no_static_inventory_is_added_in_one_run(single, discovered):
    pod = single.forget(WA)
    single.nodes.remove(WA)

    result = single.scale("-i", str(discovered), "--skip-tags", "restart")

    assert (result.rc, result.report["nodes"]["left_out"]) == (0, [])
    assert sorted(row["for"] for row in result.report["table"]) == ["solo", "wa"]
    assert single.kubectl("logs", pod.name) == "hello\n"


def test_scale_and_audit_pass_on_the_plugin_alone(single, discovered):
    result = single.play("scale.yml", "--skip-tags", "restart", inventory=discovered, etchosts_domain="example.test")
    found = single.play("playbooks/audit.yml", inventory=discovered, etchosts_domain="example.test")

    assert (result.rc, result.report["nodes"]["changed"], result.report["control_planes"]) == (
        0,
        ["solo", "wa"],
        ["solo"],
    )
    assert (found.rc, found.kinds("warning"), found.report["skipped_checks"]) == (0, set(), [])
    assert WA.run("getent hosts solo.example.test").split()[0] == single.control_planes[0].address


def test_with_the_api_down_and_no_ansible_cfg_nothing_is_written(single, discovered, tmp_path):
    single.nodes.remove(WA)
    (tmp_path / "empty.cfg").touch()

    def files():
        # Not the pods' copies: kubelet removes the apiserver's meanwhile.
        return [node.run("stat --format='%n %i %z' /etc/*hosts* /etc/.hosts*") for node in single.cluster.members]

    with workloads.apiserver_down(single.control_planes[0]):
        before = files()
        result = playbooks.run_playbook(
            "scale.yml", single.inventory(), "-i", str(discovered), env={"ANSIBLE_CONFIG": str(tmp_path / "empty.cfg")}
        )
        assert files() == before

    assert (result.rc, result.kinds("error")) == (2, {"invalid_inventory"})
    assert "could not be listed" in result.findings("invalid_inventory")[0]["detail"]
