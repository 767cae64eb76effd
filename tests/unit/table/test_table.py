"""The rules that turn an inventory into a table."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.records import packed, to_wire, unpacked
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.syntax import mappings
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table import groups as group_rules
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table import rows
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.cluster import Answers
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.plan import Plan
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.planner import Planner, Vocabulary
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.rows import Keep
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.selection import MAX_HOSTS, Inventory
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.values import Variables
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.deciding import decided
from tests.support.planning import A, B, errors, lines, plan

ROUTE = {"ansible_facts": {"default_ipv4": {"address": "192.0.2.77"}, "nodename": "Kernel"}}
NO_ROUTE = {"ansible_facts": {"default_ipv4": {}, "default_ipv6": {}}}


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"etchosts_address": A, "access_ip": B, "ip": B}, [A]),
        ({"access_ip": A, "ip": B, "ansible_host": B}, [A]),
        ({"access_ip": None, "ip": f" {A}\n", "etchosts_address": ""}, [A]),
        ({"ip": A, "ansible_host": "10.0.0.01"}, [A]),
        ({"ansible_ssh_host": A}, [A]),
        ({"ansible_host": "n1.example.test", **ROUTE}, ["192.0.2.77"]),
        ({"ansible_host": "127.0.0.1", **ROUTE}, ["192.0.2.77"]),
        ({"ansible_default_ipv4": {"address": A}}, [A]),
        ({"ip": A, "ip6": "2001:DB8:0::1"}, [A, "2001:db8::1"]),
        ({"ip": A, "ip6": "2001:db8::1", "access_ip6": "2001:db8::2"}, [A, "2001:db8::2"]),
        ({"ip6": "2001:db8::1", "ansible_host": "2001:db8::9"}, ["2001:db8::1"]),
        ({"ip6": "2001:db8::1", "ansible_host": A, "ipv4_stack": False}, ["2001:db8::1"]),
        ({"ip6": "2001:db8::1", **NO_ROUTE}, ["2001:db8::1"]),
        ({"ansible_facts": {"default_ipv4": {}, "default_ipv6": {"address": "2001:db8::3"}}}, ["2001:db8::3"]),
    ],
)
def test_address(variables, expected):
    assert lines({"n1": variables}) == [f"{address} n1" for address in expected]


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"access_ip": "10.0.0.256", "ip": A}, 'n1: access_ip is "10.0.0.256"'),
        ({"ansible_host": "10.0.0.090", **ROUTE}, 'n1: ansible_host is "10.0.0.090"'),
        ({"ip": "10.0.0.1/24"}, "prefix length"),
        ({"ip": "n1.example.test"}, "not an IP address"),
        ({"ip": 10.1}, "put quotes around it"),
        ({"ip": False}, "n1: ip is false"),
        ({"ip": "0.0.0.0"}, "not the address of one host"),
        ({"ip": A, "access_ip6": B}, "not an IPv6 address"),
        ({"ip": "203.0.113.123"}, "placeholder"),
        ({"ip": A, "ip6": "FD00:dead:add:0::"}, "placeholder"),
        ({"ip": A, "etchosts_extra_entries": [{"address": "203.0.113.123", "names": "etcd-a"}]}, "placeholder"),
        ({"ip": A, "etchosts_extra_entries": [{"ip": B, "names": "x"}]}, "must have the keys address and names"),
        ({"ip": A, "etchosts_extra_entries": [{"address": B, "names": "n1"}]}, "that name is n1's"),
        ({"ip": "{{ undefined }}", "ansible_host": A, **ROUTE}, "n1: ip can't be templated"),
        (NO_ROUTE, "n1: it has no address"),
        ({"ip": A, "etchosts_domain": "yes"}, "is not a domain"),
        ({"ip": A, "etchosts_report": "out.json # for CI"}, "ends in a comment"),
        ({"ip": A, "etchosts_name": "a b"}, "n1: etchosts_name"),
        ({"ip": A, "etchosts_aliases": ["ok", "localhost"]}, "loopback"),
        ({"ip": A, "etchosts_marker": "{mark} no comment"}, "must start with #"),
        ({"ip": A, "etchosts_max_loss": 0.5}, "fraction or a percentage"),
        ({"ip": A, "loadbalancer_apiserver": {"address": "10.0.0.01"}}, "leading zero"),
        ({"ip": A, "etchosts_services": [{"name": "x"}]}, "must have the keys namespace and name"),
    ],
)
def test_a_bad_value_is_an_error_and_never_falls_through(variables, expected):
    assert expected in errors({"n1": variables})


@pytest.mark.parametrize(
    ("host", "variables", "expected"),
    [
        ("N1", {"dns_domain": "K.test."}, "n1.k.test n1"),
        ("n1", {"etchosts_aliases": "api, Web"}, "n1 api web"),
        ("n1", {"etchosts_aliases": '["api"]'}, "n1 api"),
        ("n1", {"etchosts_name": "a", "kube_override_hostname": "b", "etchosts_domain": "k.test"}, "a.k.test a n1"),
        ("n1", {"kube_override_hostname": "b"}, "b n1"),
        ("n1", {"override_system_hostname": "false", **ROUTE}, "kernel n1"),
        ("n1", {"etchosts_domain": False, "dns_domain": "k.test"}, "n1"),
        *(("n1", {"etchosts_domain": word, "dns_domain": "k.test"}, "n1") for word in ("no", "Off", "none", "False")),
        ("n1", {"etchosts_domain": "k.test  # was old.test", "etchosts_aliases": "api ; web"}, "n1.k.test n1 api"),
        ("n1", {"cluster_name": "not.kubespray"}, "n1"),
        ("n1.example.test", {"dns_domain": "k.test"}, "n1.example.test n1"),
        ("1.example.test", {}, "1.example.test"),
        (A, ROUTE, "kernel"),
        (A, {"etchosts_name": "master-01"}, "master-01"),
    ],
)
def test_names(host, variables, expected):
    assert lines({host: {"ip": A, **variables}}) == [f"{A} {expected}"]


def test_a_first_label_is_published_only_if_it_is_unique():
    assert lines({"n.a.test": {"ip": A}, "n.b.test": {"ip": B}}) == [f"{A} n.a.test", f"{B} n.b.test"]
    assert lines({"n.a.test": {"ip": A}, "n": {"ip": B}}) == [f"{B} n", f"{A} n.a.test"]


def test_a_shared_address_or_name_names_both_nodes():
    assert "a (from ip), b (from access_ip) have the same address" in errors({"a": {"ip": A}, "b": {"access_ip": A}})
    assert 'N1, n1 have the same name, "n1"' in errors({"N1": {"ip": A}, "n1": {"ip": B}})


def test_facts_are_asked_of_just_the_nodes_that_need_them():
    hosts = {
        "set": {"ip": "192.0.2.9", "ansible_host": B},
        "forwarded": {"ansible_host": B},
        "by-dns": {"ansible_host": "n.example.test"},
        "templated": {"ip": "{{ ansible_facts.eth1.ipv4.address }}"},
        A: {},
    }

    made = plan(hosts)

    assert made.needs_facts == {"forwarded": False, "by-dns": False, "templated": True, A: False}
    assert [row.keep for row in made.hosts[:2]] == [Keep(clues=[A, A]), Keep(["by-dns"])]


@pytest.mark.parametrize(
    ("control_plane", "worker", "domain"),
    [
        ("kube_control_plane", "kube_node", ".cluster.local"),
        ("kube-master", "kube-node", ".cluster.local"),
        ("kube_master", "kube_node", ""),
        ("server", "agent", ""),
        ("master", "node", ""),
        ("rke2_servers", "rke2_agents", ""),
        ("masters", "workers", ""),
        ("masters", "nodes", ""),
        ("etchosts_control_plane", "kube_node", ""),
    ],
)
def test_the_groups_of_each_distribution(control_plane, worker, domain):
    hosts = {"cp": {"ip": A}, "w": {"ip": B}, "e": {"ip": "192.0.2.3"}, "login": {"ip": "192.0.2.4"}}

    made = plan(hosts, {control_plane: ["cp"], worker: ["w"], "etcd": ["e"]})

    assert (set(made.selection.nodes), made.selection.control_planes) == ({"cp", "w", "e"}, ["cp"])
    assert [row.names[0] for row in made.hosts] == [name + domain for name in ("cp", "e", "w", "login")]


def test_who_is_never_listed():
    hosts = {
        "n1": {"ip": A, "ansible_host": "localhost"},
        "localhost": {"ip": B},
        "bastion": {"ansible_ssh_host": "x.x.x.x"},
        "jump": {"ip": B},
        "laptop": {"ansible_host": "localhost", "ip": B},
        "switch": {"ansible_host": "switch.example.test"},
    }
    groups = {"server": ["n1"], "bastion": ["jump"]}

    assert lines(hosts, groups) == [f"{A} n1"]
    assert [(found.kind, found.host) for found in plan(hosts, groups).findings] == [("host_not_listed", "switch")]
    assert group_rules.node_pattern({"all": list(hosts)}) == "all,!localhost,!bastion"


def test_cluster_settings_may_be_on_one_group_but_must_agree():
    hosts = {"a": {"ip": A, "etchosts_domain": "x.test"}, "b": {"ip": B, "etchosts_domain": None}}
    assert lines(hosts)[1] == f"{B} b.x.test b"

    hosts["b"]["etchosts_domain"] = "y.test"
    assert '"x.test" on a; "y.test" on b' in errors(hosts)
    assert lines(hosts, overrides={"etchosts_domain": "z.test"})[1] == f"{B} b.z.test b"


def test_excluded_and_known_down_hosts():
    hosts = {"N1": {"ip": A}, "n10": {"ip": A, "etchosts_exclude": "n1", "etchosts_known_down": ["rack", "typo"]}}

    made = plan(hosts, {"rack": ["n10"]})

    assert (made.selection.nodes, made.selection.known_down, made.draft.exempt_from_max_loss) == (
        ["n10"],
        ["n10"],
        ["n1"],
    )
    assert [(found.kind, "typo" in found.detail) for found in made.findings] == [("suspect_setting", True)]


@pytest.mark.parametrize(
    ("balancer", "name", "expected"),
    [
        ({"address": B}, None, [f"{B} lb-apiserver.kubernetes.local"]),
        ({"address": B}, "API.test", [f"{B} api.test"]),
        ({"address": B}, "localhost", []),
        ({"address": B}, B, []),
        ({"port": 443}, "api.test", []),
        ({"address": "elb.example.test"}, None, []),
        (None, "api.test", []),
    ],
)
def test_load_balancer(balancer, name, expected):
    variables = {"ip": A, "loadbalancer_apiserver": balancer, "apiserver_loadbalancer_domain_name": name}

    assert lines({"n1": variables})[1:] == expected


def test_services():
    hosts = {"n1": {"ip": A, "etchosts_services": [{"namespace": "ns", "name": "reg", "names": ["registry.test"]}]}}
    names = "reg.ns.svc.cluster.local reg.ns.svc registry.test"

    assert lines(hosts, services={"ns/reg": [B, "fd00::5"]})[1:] == [f"{B} {names}", f"fd00::5 {names}"]
    assert plan(hosts).services[0].keep == Keep(names.split())
    assert "ns/reg, which does not exist" in errors(hosts, services={})
    assert "headless" in errors(hosts, services={"ns/reg": []})


def test_a_byte_order_mark_never_becomes_a_host():
    assert lines({"\ufeff": {}, "n1": {"ip": A}}) == [f"{A} n1"]
    assert "without BOM" in errors({"\ufeffn1": {"ip": A}, "n1": {"ansible_host": B}}, {"server": ["n1"]})


def test_past_the_limit_no_host_is_read():
    inventory = Inventory({"all": list(map(str, range(MAX_HOSTS + 1)))}, *[pytest.fail] * 2, Variables({}), pytest.fail)

    assert "the limit is" in Planner(inventory, Vocabulary()).plan(Answers()).errors[0].detail


TEXT = st.text('ab1.-_ ,\n\r\t#{}%$:[]"\x00é') | st.sampled_from([A, B, "::1", "fd00::1", "a.test", "true"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["address", "names", "name", "namespace"]), inner)
    ),
    max_leaves=5,
)
NAMES = [
    *("ip", "ip6", "ansible_host", "dns_domain", "kube_override_hostname", "loadbalancer_apiserver", "ipv4_stack"),
    *("apiserver_loadbalancer_domain_name", "ansible_default_ipv4", "ansible_hostname", "override_system_hostname"),
    *(f"etchosts_{name}" for name in ("name", "aliases", "extra_entries", "services", "exclude", "audit_ignore")),
    *(f"etchosts_{name}" for name in ("marker", "max_loss", "on_conflict", "backup", "report", "address", "adopt")),
    *("node_ip", "node_name", "private_ip"),
]


@settings(derandomize=True, database=None, deadline=None, max_examples=600)
@given(st.dictionaries(st.sampled_from(NAMES), VALUES, max_size=2), st.sampled_from([{"ip": A}, {}]))
def test_any_value_gives_one_line_errors_or_a_table_that_reads_back_as_planned(variables, base):
    made = plan({"n1": base | variables})

    assert all(error.detail.isprintable() for error in made.errors)
    known = [row for row in made.hosts if not row.keep]
    assert mappings(rows.text(known).encode()) == {name: set(row.addresses) for row in known for name in row.names}
    assert to_wire(Plan.from_wire(unpacked(packed(made)))) == to_wire(made)
    assert mappings(decided(made).table.hosts.encode()).items() >= mappings(rows.text(known).encode()).items()
