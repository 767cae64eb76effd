"""With etchosts_cluster, a run knows nothing of the inventory's other clusters."""

import re
import shlex

import pytest

from tests.support.scratch_cluster import LOCALHOST, tool

HOSTS = """
[masters]
pm ip=198.51.100.1
lm ip=192.0.2.1
[nodes]
pw ip=198.51.100.2
lw ip=192.0.2.2
[prod]
pm
pw
[lab]
lm
lw
"""
LAB = ["192.0.2.1 lm", "192.0.2.2 lw"]
ROLE = (
    '- hosts: "{{ groups | kubehosts.cluster.nodes }}"\n  gather_facts: false\n  roles: [kubehosts.cluster.etchosts]\n'
)
IMPORT = "- {{ansible.builtin.import_playbook: kubehosts.cluster.{}, vars: {{etchosts_cluster: {}}}}}\n"


@pytest.fixture
def two(cluster):
    cluster.hosts(HOSTS)
    cluster.boot("pm", "pw", "lm", "lw")
    cluster.put("inventory/host_vars/pw.yml", "etchosts_aliases: prod-only\n")
    return cluster


def set_on_each_group(cluster):
    for name in ("lab", "prod"):
        cluster.put(f"inventory/group_vars/{name}.yml", f"etchosts_cluster: {name}\n")


def assert_only_the_lab_is_written(cluster):
    assert cluster.block("lm") == cluster.block("lw") == LAB
    assert cluster.file("pm").read_text() == cluster.file("pw").read_text() == LOCALHOST


@pytest.mark.every_core
@pytest.mark.smoke
def test_the_playbooks_neither_list_nor_contact_nor_mention_another_clusters_hosts(two):
    two.put("inventory/group_vars/prod.yml", "etchosts_domain: prod.test\nansible_connection: not_installed\n")

    for playbook in ("preview", "scale", "audit"):
        result = two.run(playbook, etchosts_cluster="lab")
        assert (result.rc, result.report["control_planes"], result.report["findings"]) == (0, ["lm"], [])
        assert not {"pm", "pw"} & set(result.output.translate(str.maketrans("[],:", "    ")).split())

    assert_only_the_lab_is_written(two)
    assert (two.run("uninstall", etchosts_cluster="lab").rc, set(two.files().values())) == (0, {LOCALHOST})


@pytest.mark.every_core
@pytest.mark.smoke
@pytest.mark.parametrize("where", ["extra", "group"])
def test_the_filters_the_role_and_the_lookup_keep_to_it(two, where):
    set_on_each_group(two)
    options = ["-e", "etchosts_cluster=lab"] if where == "extra" else ["--limit", "lab,localhost"]
    facts = "{{ groups | kubehosts.cluster.control_planes }}|{{ lookup('kubehosts.cluster.table') }}"
    save = f'  tasks: [{{ansible.builtin.copy: {{content: "{facts}", dest: saved, mode: "0644"}}, run_once: true}}]\n'

    result = two.play(ROLE + save, *options)

    assert (result.rc, re.findall(r"(?m)^(\w+) +: ok=", result.output)) == (0, ["lm", "lw"])
    assert_only_the_lab_is_written(two)
    assert (two.folder / "saved").read_text() == "lm,|" + "\n".join(LAB)


def test_as_a_role_parameter_it_spares_the_plays_other_hosts(two):
    two.play("- {hosts: all, gather_facts: false, roles: [{role: kubehosts.cluster.etchosts, etchosts_cluster: lab}]}")
    assert_only_the_lab_is_written(two)
    assert two.module_runs() == 2


def test_one_playbook_serves_each_cluster_in_turn(two):
    assert two.play(IMPORT.format("scale", "lab") + IMPORT.format("scale", "prod")).rc == 0
    assert (two.block("lw"), two.block("pw")) == (LAB, ["198.51.100.1 pm", "198.51.100.2 pw prod-only"])


def test_another_clusters_vault_need_not_be_open(two):
    secret = two.put("inventory/group_vars/prod.yml", "token: x\n")
    assert tool("ansible-vault", "encrypt", "--vault-password-file", two.put("password", "x\n"), secret).returncode == 0

    assert two.run("scale", etchosts_cluster="lab").rc == 0
    assert_only_the_lab_is_written(two)


@pytest.mark.parametrize("way", ["extra", "group", "audit", "import"])
def test_a_printed_fix_stays_in_the_cluster(two, way):
    if way == "extra":
        result = two.run("scale", "--limit", "lw", etchosts_cluster="lab")
    elif way == "import":
        result = two.play(IMPORT.format("scale", "lab") + IMPORT.format("scale", "prod"), "--limit", "lw")
    else:
        set_on_each_group(two)
        result = two.run("audit" if way == "audit" else "scale", "--limit", "lw")

    (finding,) = result.findings("drift_missing" if way == "audit" else "left_out")
    tool(*shlex.split(finding["fix"]))

    assert_only_the_lab_is_written(two)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({}, "Choose one with --limit or -e etchosts_cluster="),
        ({"etchosts_cluster": "all:!prd"}, 'names "prd"'),
        ({"etchosts_cluster": ""}, "etchosts_cluster is empty"),
    ],
)
def test_a_run_that_cannot_tell_its_cluster_writes_nothing(two, variables, cause):
    set_on_each_group(two)
    result = two.run("scale", **variables)
    assert (result.rc, set(two.files().values()), len(result.summary)) == (2, {LOCALHOST}, 2)
    assert cause in result.summary[1]


def test_a_limit_outside_the_cluster_fails(two):
    result = two.run("scale", "--limit", "prod", etchosts_cluster="lab")
    assert (result.rc, "nothing_ran" in result.kinds("error"), two.module_runs()) == (2, True, 0)


@pytest.mark.parametrize(("name", "hops"), [("lab", False), ("prod", True)])
def test_kubesprays_bastion_serves_only_the_cluster_that_is_kubesprays(two, name, hops):
    two.hosts(f"bastion ansible_host=203.0.113.1\n{HOSTS}[kube_control_plane]\npm\n")
    ssh = two.put("ssh", f'#!/bin/sh\necho "$@" >>{two.folder}/ssh-arguments\nexit 255\n')
    ssh.chmod(0o755)

    two.run("scale", etchosts_cluster=name, ansible_connection="ssh", ansible_ssh_executable=str(ssh))

    assert ("ProxyCommand" in (two.folder / "ssh-arguments").read_text()) == hops
