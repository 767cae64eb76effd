"""The inventory plugin against a TLS server on loopback. No host is ever contacted."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.claims import compile_patterns
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._discovery.listing import (
    NodeQuery,
    list_nodes,
)
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._discovery.name_patterns import patterns_for

from tests.support.node_api import TOKEN, Handler, node, serving

REPO = Path(__file__).resolve().parents[2]
CONTROL_PLANE = {"node-role.kubernetes.io/control-plane": ""}
STATIC = """
[masters]
CP1 ansible_host=198.51.100.11
[workers]
w1.example.test ip=192.0.2.21
192.0.2.22
other ip="{{ prefix }}.23" etchosts_name=W3
w4
facts ip=192.0.2.25 etchosts_name="{{ ansible_facts.nodename }}"
"""


class Listed(NamedTuple):
    groups: dict
    hosts: dict
    warnings: str


@pytest.fixture
def api(tmp_path):
    with serving(tmp_path) as api:
        (tmp_path / "kubeconfig").write_text(json.dumps(api.kubeconfig()))
        yield api


@pytest.fixture
def listed(tmp_path):
    def run(*arguments, static="", env=None, **options):
        source = tmp_path / "test.kubehosts.yml"
        source.write_text(
            json.dumps({"plugin": "kubehosts.cluster.nodes", "kubeconfig": "kubeconfig", "names": ["*"], **options})
        )
        (tmp_path / "hosts").write_text(static)
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("ANSIBLE_")}
        done = subprocess.run(
            [Path(sys.executable).with_name("ansible-inventory"), "--list", "-i", "hosts", "-i", source, *arguments],
            cwd=tmp_path,
            env={**inherited, "no_proxy": "*", "ANSIBLE_COLLECTIONS_PATH": str(REPO / "collections"), **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
        )
        assert TOKEN not in done.stdout + done.stderr
        assert "deprecat" not in done.stderr.lower()
        groups = json.loads(done.stdout, object_hook=lambda found: found.get("__ansible_unsafe", found))
        hosts = groups.pop("_meta")["hostvars"]
        return Listed({name: group["hosts"] for name, group in groups.items() if "hosts" in group}, hosts, done.stderr)

    return run


def test_alone_each_node_is_a_host_with_its_addresses_groups_and_labels(api, listed):
    api.nodes = [
        node("cp1", "192.0.2.11", "2001:db8::11", labels=CONTROL_PLANE),
        node("w1", "2001:db8::21", labels={"zone": "a", "odd": "{{ 6 * 7 }}"}, ready=False),
    ]

    found = listed(
        compose={"place": "kubehosts_labels.zone"},
        groups={"down": "not kubehosts_ready"},
        keyed_groups=[{"key": "kubehosts_labels.zone", "prefix": "zone"}],
    )

    assert found.groups == {
        "kubehosts_discovered": ["cp1", "w1"],
        "kubehosts_control_planes": ["cp1"],
        "kubehosts_workers": ["w1"],
        "down": ["w1"],
        "zone_a": ["w1"],
    }
    addresses = [found.hosts["cp1"][name] for name in ("ansible_host", "etchosts_address", "etchosts_address6")]
    assert addresses == ["192.0.2.11", "192.0.2.11", "2001:db8::11"]
    assert found.hosts["w1"] == {
        "ansible_host": "2001:db8::21",
        "etchosts_address6": "2001:db8::21",
        "etchosts_name": "w1",
        "kubehosts_labels": {"zone": "a"},
        "kubehosts_ready": False,
        "place": "a",
    }
    assert found.warnings == ""


def test_beside_a_static_inventory_only_new_nodes_are_added_and_false_claims_are_reported(api, listed, tmp_path):
    for name, text in {
        "group_vars/all.yml": "prefix: 192.0.2\netchosts_extra_entries: [{address: 192.0.2.80, names: [registry]}]",
        "host_vars/w4.yml": "ip: 192.0.2.24\nkube_override_hostname: fourth",
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    present = {"cp1": 11, "w1": 21, "by-address": 22, "w3": 23, "fourth": 24, "from-facts": 25}
    skipped = {"all": 41, "localhost": 42, "new.example.test": 43, "registry": 44, "thief": 24, "w4": 21, "{{ x }}": 45}
    api.nodes = [node(name, f"192.0.2.{last}") for name, last in [*present.items(), *skipped.items(), ("new", 30)]]
    api.nodes += [node("dead", "192.0.2.30", ready=False), node("other", "192.0.2.46")]

    found = listed(static=STATIC)

    assert found.groups["kubehosts_discovered"] == ["new"]
    assert set(found.hosts) == {"CP1", "w1.example.test", "192.0.2.22", "other", "w4", "facts", "new"}
    assert [name for name, variables in found.hosts.items() if "kubehosts_labels" in variables] == ["new"]
    assert found.hosts["w4"]["kubehosts_skipped_nodes"] == [
        "Node ?? x ?? has a name that is no host name (contains '?').",
        "Node all claims the name all, which belongs to the group all.",
        "Node dead claims the address 192.0.2.30, which belongs to Node new.",
        "Node localhost has a name that is reserved for each machine's own use.",
        "Node new.example.test matches none of the name patterns.",
        "Node other claims the name other, which belongs to the host other.",
        "Node registry claims the name registry, which belongs to an entry of etchosts_extra_entries.",
        "Node thief claims the address 192.0.2.24, which belongs to the host w4.",
        "Node w4 claims the name w4, which belongs to the host w4.",
    ]
    assert "thief" in found.warnings


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label_selector": "a=b"}, "refused to list Nodes: HTTP 500, no ?? 6 * 7 ?? way."),
        ({"label_selecter": "a=b"}, "There is no option label_selecter."),
        ({"names": ["x*"]}, "Every Node was skipped"),
        ({"env": {"PYTHONPATH": "."}}, "pip install kubernetes"),
    ],
)
def test_a_failure_leaves_its_cause_for_the_role_to_see(api, listed, tmp_path, options, cause):
    api.nodes, api.status = [node("w1", "192.0.2.21")], lambda query: 500 if "labelSelector" in query else 200
    (tmp_path / "kubernetes.py").write_text("raise ImportError")

    found = listed(static="cp1 ip=192.0.2.11", **options)

    assert list(found.hosts) == ["cp1"]
    assert cause in found.hosts["cp1"]["kubehosts_inventory_error"]


def test_without_names_no_node_is_added_and_the_error_has_the_line_to_add(api, listed):
    api.nodes = [node("cp1", "192.0.2.11"), node("worker-1", "192.0.2.21")]
    found = listed(static="cp1 ip=192.0.2.11", names=None)
    assert list(found.hosts) == ["cp1"]

    names = json.loads(found.hosts["cp1"]["kubehosts_inventory_error"].partition("names: ")[2])
    api.nodes += [node("worker-2", "192.0.2.22"), node("registry", "192.0.2.66")]
    assert list(listed(names=names).hosts) == ["cp1", "worker-1", "worker-2"]


@pytest.mark.parametrize(
    ("names", "patterns"),
    [
        (["k8s-w1", "k8s-w12", "solo", "{{ x }}"], ["k8s-w[0-9]*", "solo"]),
        (["ip-10-0-0-1.ec2.internal", "ip-10-0-3-7.ec2.internal"], ["ip-[0-9]*.ec2.internal"]),
        (
            ["pool-x7kqz", "pool-m2bbc", "md-0-abcde", "7", "k8smaster01"],
            ["7", "k8smaster[0-9]*", "md-[0-9]*", "pool-?????"],
        ),
    ],
)
def test_the_suggested_patterns_are_narrow_and_fit(names, patterns):
    assert patterns_for(names) == patterns
    assert all(compile_patterns(patterns, "names").fullmatch(name) for name in names if "{" not in name)


def test_nodes_that_lack_only_an_address_are_listed_by_every_source(api, listed, tmp_path):
    api.nodes = [node("w1", "192.0.2.21"), node("x1", "192.0.2.31")]
    api.nodes += map(node, ["w2", "w3", "w1.example.test", "x2", "stranger"])
    second = {"plugin": "kubehosts.cluster.nodes", "kubeconfig": "kubeconfig", "names": ["x?"]}
    (tmp_path / "second.kubehosts.yml").write_text(json.dumps(second))

    found = listed("-i", "second.kubehosts.yml", static="w3 ip=192.0.2.23", names=["w?", "w?.example.test"])

    assert found.hosts["w1"]["kubehosts_nodes_without_address"] == ["w2", "x2"]


def test_the_cache_spares_the_api_until_the_query_changes(api, listed, tmp_path, monkeypatch):
    cache = {"cache": True, "cache_plugin": "jsonfile", "cache_connection": str(tmp_path / "cache")}
    api.nodes = [node("w1", "192.0.2.21", labels={"a": "b"})]
    first = listed(**cache)
    api.nodes = [node("w2", "192.0.2.22")]

    second = listed(**cache)
    (query,) = second.hosts["w1"].pop("kubehosts_cached_queries")
    assert (second, len(api.requests)) == (first, 1)
    monkeypatch.setenv("no_proxy", "*")
    assert [found.claim.name for found in list_nodes(NodeQuery(**query))] == ["w2"]
    assert list(listed(label_selector="!a", **cache).hosts) == ["w2"]


@pytest.fixture
def ask(api, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")

    def run(kubeconfig=None, context=None, timeout=30):
        if kubeconfig:
            (tmp_path / "kubeconfig").write_text(kubeconfig if isinstance(kubeconfig, str) else json.dumps(kubeconfig))
        return list_nodes(NodeQuery(str(tmp_path / "kubeconfig"), context, None, timeout))

    return run


def test_every_page_is_listed_or_none(api, ask):
    api.nodes = [node(f"w{number}", "192.0.2.1") for number in range(600)]
    assert (len(ask()), len(api.requests)) == (600, 3)

    api.status = lambda query: 410 if "continue" in query else 200
    with pytest.raises(Error, match="HTTP 410"):
        ask()


@pytest.mark.parametrize("page", [[node("w1", "192.0.2.21")], []], ids=["the same Nodes", "no Nodes"])
def test_paging_ends_if_a_proxy_drops_continue(api, ask, monkeypatch, page):
    def first_page(handler):
        # As the apiserver's does, the token differs each time.
        api.requests.append(handler.path)
        handler.answer(200, {"items": page, "metadata": {"continue": str(len(api.requests))}})

    monkeypatch.setattr(Handler, "do_GET", first_page)
    with pytest.raises(Error, match="does not get past one page"):
        ask(timeout=1)


def test_a_context_with_exec_credentials_signs_in(api, ask):
    version = "client.authentication.k8s.io/v1"
    credential = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": TOKEN}})
    kubeconfig = api.kubeconfig({"exec": {"apiVersion": version, "command": "echo", "args": [credential]}})
    api.nodes = [node("w1", "192.0.2.21")]

    assert len(ask({**kubeconfig, "current-context": "another"}, "test")) == 1


def test_each_failure_names_its_cause_and_no_secret(api, ask):
    for kubeconfig, cause in [
        (api.kubeconfig(), "lists no Nodes"),
        (api.kubeconfig({"token": "expired"}), "HTTP 401"),
        (api.kubeconfig(port=1), "gave no answer.*refused"),
        ({**api.kubeconfig(), "users": [{"name": "test", "token": TOKEN}], "clusters": []}, "is malformed"),
        (f"token: {TOKEN}: [", "is malformed"),
    ]:
        with pytest.raises(Error, match=cause) as failure:
            ask(kubeconfig)
        assert TOKEN not in str(failure.value)
