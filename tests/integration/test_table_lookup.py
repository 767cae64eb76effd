"""The lookup `table`, used as Kubespray uses dns_etchosts."""

import pytest
import yaml

from tests.support.scratch_cluster import THREE_LINES, THREE_NODES

PLAY = """
- hosts: cp1
  gather_facts: false
  tasks:
    - ansible.builtin.template: {src: config.j2, dest: "{{ playbook_dir }}/config.yml", mode: "0644"}
"""
TEMPLATE = "data:\n{% if dns_etchosts | default(None) %}\n  hosts: |\n    {{ dns_etchosts | indent(4) }}\n{% endif %}\n"


@pytest.fixture
def render(cluster):
    cluster.put("inventory/group_vars/all/dns.yml", "dns_etchosts: \"{{ lookup('kubehosts.cluster.table') }}\"\n")
    cluster.put("config.j2", TEMPLATE)
    return lambda: cluster.play(PLAY)


@pytest.mark.every_core
@pytest.mark.smoke
def test_it_gives_the_rows_that_hold_for_the_whole_cluster(cluster, render):
    cluster.put("inventory/host_vars/cp1.yml", "etchosts_extra_entries: [{address: 192.0.2.200, names: [own]}]\n")

    assert render().rc == 0
    assert yaml.safe_load((cluster.folder / "config.yml").read_text())["data"]["hosts"].splitlines() == THREE_LINES


@pytest.mark.parametrize(("host", "cause"), [("w3", "no row yet for w3"), ("w3 ip=192.0.2.256", "not an IP address")])
def test_a_row_that_it_cannot_derive_is_an_error(cluster, render, host, cause):
    cluster.hosts(f"{THREE_NODES}{host}\n")
    result = render()
    assert (result.rc, cause in result.output, (cluster.folder / "config.yml").exists()) == (2, True, False)


def test_on_scratch_files_the_stage_looks_at_nothing(converged):
    result = converged.run("scale", etchosts_coredns=True)
    assert (result.summary, result.report["coredns"], converged.module_runs()) == (["3 nodes: 3 unchanged."], None, 3)
