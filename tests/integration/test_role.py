"""The role in a user's own play, with the kinds of inventory and strategy that people use."""

import importlib.util
import json
import sys
from pathlib import Path

import pytest

from tests.support.scratch_cluster import BEGIN, DOWN, END, LOCALHOST, THREE_LINES, THREE_NODES, tool

PLAY = "- hosts: all\n  gather_facts: false\n  roles: [kubehosts.cluster.etchosts]\n"
FROM_FACTS = "etchosts_aliases: '{{ inventory_hostname }}-{{ ansible_facts.system | lower }}'\n"
WITH_FACTS = [THREE_LINES[0], f"{THREE_LINES[1]} w1-{sys.platform}", f"{THREE_LINES[2]} w2-{sys.platform}"]

WAYS = {
    "linear": ("", {"ANSIBLE_PIPELINING": "1"}),
    "no pipelining": ("", {"ANSIBLE_PIPELINING": "0"}),
    "serial": ("  serial: 1\n", {}),
    "free": ("", {"ANSIBLE_STRATEGY": "free", "ANSIBLE_FORKS": "2"}),
}
if mitogen := importlib.util.find_spec("ansible_mitogen"):  # Not pinned for a core that it does not support.
    STRATEGIES = Path(mitogen.origin).parent / "plugins/strategy"
    WAYS["mitogen"] = ("", {"ANSIBLE_STRATEGY": "mitogen_linear", "ANSIBLE_STRATEGY_PLUGINS": str(STRATEGIES)})


@pytest.mark.every_core
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.smoke
def test_every_way_to_run_gives_the_same_files_and_one_summary(cluster, way):
    keywords, env = WAYS[way]
    cluster.put("inventory/group_vars/kube_node.yml", FROM_FACTS)

    result = cluster.play(PLAY + keywords, env=env)

    assert result.rc == 0
    assert [cluster.block(node) for node in ("cp1", "w1", "w2")] == [WITH_FACTS] * 3
    assert len(result.summaries) == 1
    assert result.report["nodes"]["changed"] == ["cp1", "w1", "w2"]


@pytest.mark.parametrize("way", [way for way in ("free", "mitogen") if way in WAYS])
def test_scale_runs_under_other_strategies(cluster, way):
    result = cluster.run("scale", env=WAYS[way][1])

    assert (result.rc, result.summary[0], cluster.block("w2")) == (0, "3 nodes: 3 changed.", THREE_LINES)


@pytest.mark.parametrize("way", ["linear", "serial", "free"])
def test_the_table_is_derived_once(cluster, way):
    keywords, env = WAYS[way]
    counter = cluster.folder / "derivations"
    cluster.put("inventory/host_vars/nfs.yml", f"ip: \"{{{{ lookup('pipe', 'echo >>{counter}; echo 192.0.2.9') }}}}\"")
    cluster.hosts(THREE_NODES + "[other]\nnfs\n")

    cluster.play(PLAY.replace("all", "all:!nfs") + keywords, env=env)

    assert (counter.read_text(), cluster.module_runs()) == ("\n", 3)


def test_facts_come_only_from_who_needs_them_also_outside_the_limit(cluster):
    cluster.put("inventory/group_vars/kube_node.yml", FROM_FACTS)

    result = cluster.play(PLAY, "--limit", "cp1")

    assert (result.rc, cluster.block("cp1"), cluster.module_runs()) == (0, WITH_FACTS, 3)
    assert cluster.file("w1").read_text() == LOCALHOST
    assert result.summary[-2].startswith("WARNING left_out on w1, w2")


def test_the_role_fails_every_host_on_a_bad_inventory_and_says_it_once(cluster):
    cluster.hosts(THREE_NODES.replace("192.0.2.21", "192.0.2.256"))

    result = cluster.play(PLAY)

    assert result.output.count("failed=1") == 3
    assert sum(line.startswith("fatal") and "192.0.2.256" in line for line in result.output.splitlines()) == 1
    assert set(cluster.files().values()) == {LOCALHOST}


def test_a_condition_that_is_false_on_the_first_host_skips_only_that_host(cluster):
    result = cluster.play(
        "- hosts: all\n  gather_facts: false\n  roles:\n"
        "    - {role: kubehosts.cluster.etchosts, when: inventory_hostname != 'cp1'}\n"
    )

    assert (result.rc, cluster.file("cp1").read_text(), cluster.block("w1")) == (0, LOCALHOST, THREE_LINES)
    assert result.summary[0] == "3 nodes: 2 changed, 1 left out."


@pytest.mark.every_core
@pytest.mark.smoke
def test_two_clusters_share_an_admin_host_and_parameters_outrank_the_inventory(cluster):
    cluster.hosts(
        "[etchosts_nodes]\nadmin\n[one]\na ip=192.0.2.1 etchosts_domain=x.test\n[two]\nb ip=192.0.2.2\n"
        "[etchosts_nodes:vars]\netchosts_domain=one.test\n"
    )
    play = """
- hosts: admin
  gather_facts: false
  roles:
    - {role: kubehosts.cluster.etchosts, etchosts_marker: "# {mark} a", etchosts_hosts: one, etchosts_domain: one.test}
  tasks:
    - ansible.builtin.include_role: {name: kubehosts.cluster.etchosts}
      vars: {etchosts_marker: "# {mark} a2", etchosts_hosts: "t*:!one", etchosts_domain: two.test}
"""

    assert cluster.play(play).rc == 0
    assert cluster.file("admin").read_text() == LOCALHOST + (
        "# BEGIN a\n192.0.2.1 a.one.test a\n# END a\n# BEGIN a2\n192.0.2.2 b.two.test b\n# END a2\n"
    )


@pytest.mark.every_core
@pytest.mark.smoke
def test_several_sources_a_script_variable_files_templates_and_vaulted_values(cluster):
    password = cluster.put("password", "not a secret")
    vaulted = tool("ansible-vault", "encrypt_string", "--vault-password-file", password, "-n", "ip", "192.0.2.31")
    cluster.put("inventory/host_vars/w3.yml", vaulted.stdout[vaulted.stdout.index("ip:") :])
    cluster.put("inventory/more.yml", "kube_node:\n  hosts:\n    w3: {access_ip: }\n")
    listing = {
        "etcd": {"hosts": ["e1"]},
        "_meta": {"profile": "inventory_legacy", "hostvars": {"e1": {"number": 41, "member": "a"}}},
    }
    cluster.put("inventory/cloud.sh", f"#!/bin/sh\necho '{json.dumps(listing)}'\n").chmod(0o755)
    cluster.put(
        "inventory/group_vars/etcd.yml",
        "ip: '192.0.2.{{ number }}'\nip6: '2001:DB8:0::{{ number }}'\nunrelated: '{{ ansible_env.HOME }}'\n"
        "etchosts_aliases: ['etcd-{{ member }}.internal.k.test', 'etcd-events-{{ member }}.internal.k.test']\n"
        "loadbalancer_apiserver: {address: 192.0.2.100, port: 6443}\n",
    )
    cluster.put("inventory/host_vars/w1.yml", "etchosts_extra_entries: [{address: 192.0.2.200, names: [Cache]}]\n")

    result = cluster.write("--vault-password-file", password)

    etcd = "e1.cluster.local e1 etcd-a.internal.k.test etcd-events-a.internal.k.test"
    table = [THREE_LINES[0], f"192.0.2.41 {etcd}", f"2001:db8::41 {etcd}", *THREE_LINES[1:]]
    table += ["192.0.2.31 w3.cluster.local w3", "192.0.2.100 lb-apiserver.kubernetes.local"]
    assert (result.rc, cluster.module_runs()) == (0, 5)
    assert cluster.block("w2") == table
    assert cluster.block("w1") == [*table, "192.0.2.200 cache"]


@pytest.mark.every_core
def test_kubespray_settings_on_the_group_that_it_creates_at_run_time(cluster):
    cluster.put(
        "inventory/group_vars/k8s_cluster/k8s-cluster.yml",
        "cluster_name: prod.test\ndns_domain: '{{ cluster_name }}'\netchosts_backup: true\n"
        "loadbalancer_apiserver: {address: 192.0.2.100}\npopulate_loadbalancer_apiserver_to_hosts_file: false\n",
    )
    cluster.put("inventory/host_vars/w2.yml", "populate_inventory_to_hosts_file: false\n")

    result = cluster.write()

    assert cluster.block("w1") == [line.replace("cluster.local", "prod.test") for line in THREE_LINES]
    assert cluster.file("w2").read_text() == LOCALHOST
    assert (result.kinds("warning"), result.kinds("error", "note")) == ({"suspect_setting", "entries_off"}, set())


@pytest.mark.every_core
@pytest.mark.parametrize(
    "value", ['"x\\n192.0.2.66 w1"', "!unsafe \"{{ lookup('pipe', 'touch MARK') }}\"", '"$(touch MARK)"', '"x # y"']
)
def test_inventory_text_stays_text(cluster, value):
    mark = cluster.folder / "mark"
    cluster.put("inventory/host_vars/w1.yml", f"etchosts_aliases: [{value.replace('MARK', str(mark))}]\n")

    result = cluster.write()

    assert (result.rc, result.summary[1][:20]) == (2, "w1: etchosts_aliases")
    assert not mark.exists()
    assert set(cluster.files().values()) == {LOCALHOST}


def tasks(*steps, keywords=""):
    """A step is a task, or a `tasks_from` of the role etchosts."""
    include = "ansible.builtin.include_role: {{name: kubehosts.cluster.etchosts, tasks_from: {}}}"
    listed = "".join(f"    - {step if ':' in step else include.format(step)}\n" for step in steps)
    return f"- hosts: all\n  gather_facts: false\n{keywords}  tasks:\n{listed}"


@pytest.mark.parametrize("keywords", ["  serial: 1\n", "  strategy: free\n"])
def test_an_included_role_sums_up_once_for_all_hosts(cluster, keywords):
    result = cluster.play(tasks("main", keywords=keywords), "--forks=1")

    assert [lines[0] for lines in result.summaries] == ["3 nodes: 3 changed."]
    assert result.report["nodes"]["changed"] == ["cp1", "w1", "w2"]


def test_each_use_of_the_role_has_its_own_table_and_summary(cluster):
    result = cluster.play(tasks("main", "ansible.builtin.add_host: {name: nfs, ip: 192.0.2.9}", "main"))

    assert [lines[0] for lines in result.summaries] == ["3 nodes: 3 changed."] * 2
    assert result.summary[1] == "3 nodes (cp1, w1, w2): added nfs (192.0.2.9)"


def test_verify_after_the_file_was_wiped_reports_the_drift(cluster):
    wipe = "{ansible.builtin.raw: 'echo 127.0.0.1 localhost >{{ etchosts_path }}', when: inventory_hostname == 'w1'}"
    result = cluster.play(tasks("main", wipe, "verify", "summary"))

    assert (result.report["ok"], result.findings("drift_missing")[0]["nodes"]) == (False, ["w1"])
    assert any(line.startswith("ERROR drift_missing on w1") for line in result.summary)


def test_the_roles_parts_can_be_put_together_as_scale_does(cluster):
    restart = "ansible.builtin.include_role: {{name: kubehosts.cluster.rolling_restart, tasks_from: {}}}".format
    steps = ("plan", "write", "refresh", restart("control_plane"), "refresh_apiserver", restart("workers"), "verify")
    result = cluster.play(tasks(*steps, "summary", restart("main")))

    assert (result.rc, result.report["ok"], cluster.block("w2")) == (0, True, THREE_LINES)
    assert [lines[0] for lines in result.summaries] == ["3 nodes: 3 changed.", "3 nodes: 3 unchanged."]


def test_another_tools_block_is_adopted(cluster):
    block = "### {0} KUBEASZ MANAGED BLOCK\n".format
    cluster.boot("w1", text=f"{LOCALHOST}{block('BEGIN')}192.0.2.99 cp1\n{block('END')}192.0.2.80 wiki\n")

    result = cluster.write(etchosts_adopt=[block("{mark}").strip()])

    assert (result.rc, result.findings("conflict")) == (0, [])
    assert cluster.file("w1").read_text() == "\n".join([LOCALHOST + BEGIN, *THREE_LINES, END, "192.0.2.80 wiki\n"])


def test_an_error_outside_the_play_fails_the_play(cluster):
    cluster.hosts(THREE_NODES.replace("w2 ip=192.0.2.22", f"w2 {DOWN}"))

    result = cluster.play("- {hosts: w1, gather_facts: false, roles: [kubehosts.cluster.etchosts]}")

    assert (result.rc, "The run fails because of unreachable on w2" in result.output) == (2, True)
