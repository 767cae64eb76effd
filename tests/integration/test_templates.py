"""A template in the inventory has the value that `debug` prints in the user's own play."""

import json
from dataclasses import replace
from itertools import pairwise

import pytest

from tests.support.scratch_cluster import THREE_NODES, tool

pytestmark = [pytest.mark.every_core, pytest.mark.smoke]

# Each gives a host name, and is the alias of a host of its own.
TEMPLATES = {
    "hostvars": "{{ hostvars[groups.lb[0]].label }}",
    "fallback": "{{ hostvars.lb1.other | default('wrong') }}",
    "own": "own-{{ hostvars[inventory_hostname].ip | replace('.', '-') }}",
    "extract": "{{ groups.kube_node | map('extract', hostvars, 'inventory_hostname') | join('-') }}",
    "groups": "of-{{ groups.all | length }}-{{ group_names | first }}",
    "folder": "in-{{ inventory_dir | basename }}-{{ inventory_file | basename }}",
    "playbook": "in-{{ playbook_dir | basename }}",
    "file": "{{ lookup('file', 'name.txt') }}",
    "env": "{{ lookup('env', 'SITE') }}",
    "vars": "{{ lookup('vars', 'outer') }}-looked-up",
    "pattern": "p-{{ query('inventory_hostnames', 'kube_node') | join('-') }}",
    "nested": "{{ outer }}",
    "mapping": "{{ sites[where].name }}",
    "vault": "{{ secret }}-used",
    "statement": "{% if 'lb1' in hostvars %}with-lb{% else %}without{% endif %}",
    "play": "{{ of_play | default('wrong') }}",
    "outranked": "{{ shadowed }}",
    "extra": "{{ of_command_line }}",
    "mode": "dry-{{ ansible_check_mode | lower }}",
    "connection": "at-{{ ansible_host }}",
    "contested": "{{ of_host }}-{{ of_fact }}",
    "unsafe": "{{ marked }}",
}
OUTRANKED = {"contested": {"of_host": "wrong"}}
VARIABLES = """
outer: "{{ inner }}-outer"
inner: "{{ inventory_hostname }}-{{ hostvars.lb1.label }}"
where: north
sites: {north: {name: "site-{{ hostvars.cp1.inventory_hostname }}"}}
marked: !unsafe plain-text
vip: 192.0.2.250
shadowed: wrong
loadbalancer_apiserver: {address: "{{ hostvars[groups.lb[0]].ansible_host | default(vip) }}"}
etchosts_extra_entries: [{address: "{{ hostvars.lb1.ansible_host | default(vip) }}", names: [ingress]}]
"""
PLAY_VARIABLES = "{of_play: 'for-{{ inventory_hostname }}', shadowed: by-the-play, of_host: play, of_fact: wrong}"
DEBUG = f"""
- hosts: probes
  gather_facts: false
  vars: {PLAY_VARIABLES}
  tasks:
    - {{ansible.builtin.set_fact: {{of_fact: fact}}, when: inventory_hostname == 't-contested'}}
    - {{ansible.builtin.debug: {{msg: "{{{{ etchosts_aliases }}}}"}}}}
"""
WAYS = {
    "preview": f"- {{ansible.builtin.import_playbook: kubehosts.cluster.preview, vars: {PLAY_VARIABLES}}}\n",
    "scale": f"- {{ansible.builtin.import_playbook: kubehosts.cluster.scale, vars: {PLAY_VARIABLES}}}\n",
    "role": f"- {{hosts: cp1, gather_facts: false, vars: {PLAY_VARIABLES}, roles: [kubehosts.cluster.etchosts]}}\n",
    "lookup": f"""
- hosts: cp1
  gather_facts: false
  vars: {PLAY_VARIABLES}
  tasks:
    - ansible.builtin.copy: {{content: "{{{{ lookup('kubehosts.cluster.table') }}}}", dest: table, mode: "0644"}}
""",
}


def printed_by_debug(output):
    return {
        heading.partition("[")[2].partition("]")[0]: json.loads(f"{{{value}}}")["msg"]
        for heading, value in pairwise(output.splitlines())
        if heading.startswith("ok: [t-") and heading.endswith("=> {")
    }


@pytest.mark.parametrize("way", WAYS)
def test_our_value_is_the_one_that_debug_prints(cluster, way):
    probes = "".join(f"t-{name} ip=198.51.100.{number}\n" for number, name in enumerate(TEMPLATES, 1))
    cluster.hosts(f"{THREE_NODES}[lb]\nlb1 ansible_host=192.0.2.9 label=front other=second\n[probes]\n{probes}")
    for name, template in TEMPLATES.items():
        variables = {"etchosts_aliases": template, **OUTRANKED.get(name, {})}
        cluster.put(f"inventory/host_vars/t-{name}.json", json.dumps(variables))
    password = ["--vault-password-file", cluster.put("password", "open\n")]
    secret = tool("ansible-vault", "encrypt_string", *password, "hidden", "--name", "secret").stdout
    cluster.put("inventory/group_vars/all/templates.yml", VARIABLES + secret[secret.index("secret:") :])
    cluster.put("project/files/name.txt", "from-a-file\n")
    playbook = cluster.put("project/site.yml", DEBUG + WAYS[way])

    result = cluster.run(playbook, *password, env={"SITE": "from-the-environment"}, of_command_line="typed")

    assert result.rc == 0
    # From 2.22 on, ansible-core hides what came out of a vault in all that it prints.
    result = replace(result, output=result.output.replace("$REDACTED$", "hidden"))
    if way == "preview":
        lines = [line.partition("  #")[0] for line in result.summary if line[0].isdigit()]
    else:
        lines = (playbook.with_name("table") if way == "lookup" else cluster.file("cp1")).read_text().splitlines()
    ours = {words[2]: words[3] for words in map(str.split, lines) if words[0].startswith("198.51.100.")}
    wanted = printed_by_debug(result.output)
    assert (len(wanted), "wrong" in " ".join(wanted.values())) == (len(TEMPLATES), False)
    assert ours == wanted
    assert "192.0.2.9 lb-apiserver.kubernetes.local" in lines
    assert way == "lookup" or "192.0.2.9 ingress" in lines


def test_a_setting_in_a_plays_vars_files_outranks_the_inventory(cluster):
    cluster.put("inventory/group_vars/all/domain.yml", "dns_domain: wrong.test\n")
    cluster.put("settings.yml", "dns_domain: k.test\n")

    cluster.play("- {hosts: w1, gather_facts: false, vars_files: [settings.yml], roles: [kubehosts.cluster.etchosts]}")

    assert cluster.block("w1")[0] == "192.0.2.11 cp1.k.test cp1"
