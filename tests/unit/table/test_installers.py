"""Other installers' variables for a Node's name and address."""

import pytest

from tests.support.planning import A, B, C, lines, plan, warnings

SIX = "2001:db8::1"


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        *(({name: "Main-A"}, [f"{A} main-a vm1"]) for name in ("k8s_nodename", "node_name", "openshift_hostname")),
        *(({name: B}, [f"{B} vm1"]) for name in ("node_ip", "openshift_ip")),
        ({"node_ip": f"{SIX},{B}"}, [f"{B} vm1", f"{SIX} vm1"]),
        ({"node_ip": f"{B},{SIX}", "ip": C}, [f"{C} vm1", f"{SIX} vm1"]),
        ({"node_name": "a", "kube_override_hostname": "b"}, [f"{A} b vm1"]),
        ({"node_name": "a", "etchosts_domain": "k.test"}, [f"{A} a.k.test a vm1.k.test vm1"]),
        ({"node_name": "", "node_ip": None}, [f"{A} vm1"]),
    ],
)
def test_they_rank_below_kubesprays_and_old_names_stay(variables, expected):
    hosts = {"vm1": {"ansible_host": A, **variables}}
    assert (lines(hosts), warnings(hosts)) == (expected, [])


@pytest.mark.parametrize(
    "variables",
    [
        {"node_name": "rabbit@vm1"},
        {"node_name": "vm2"},
        {"node_ip": "0.0.0.0"},
        {"node_ip": B},
        {"node_ip": "127.0.0.1"},
    ],
)
def test_a_malformed_or_shared_value_is_a_warning_and_not_used(variables):
    hosts = {"vm1": {"ansible_host": A, **variables}, "vm2": {"ansible_host": B}}
    (warning,) = warnings(hosts)
    assert warning.startswith(*variables)
    assert lines(hosts) == [f"{A} vm1", f"{B} vm2"]


def test_one_value_for_every_node_is_used_for_none():
    hosts = {"vm1": {"ansible_host": A, "node_name": "es"}, "vm2": {"ansible_host": B, "node_name": "es"}}
    assert (lines(hosts), len(warnings(hosts))) == ([f"{A} vm1", f"{B} vm2"], 2)


def test_they_count_only_on_nodes():
    hosts = {"vm1": {"ip": A}, "db": {"ansible_host": B, "node_name": "pg", "node_ip": C, "private_ip": C}}
    assert (lines(hosts, {"masters": ["vm1"]}), warnings(hosts, {"masters": ["vm1"]})) == ([f"{A} vm1", f"{B} db"], [])


@pytest.mark.parametrize("name", ["private_ip", "private_ip_address", "private_ipv4"])
def test_an_ambiguous_address_is_a_warning_with_the_line_that_chooses_it(name):
    (found,) = plan({"vm1": {"ansible_host": A, name: B}}).findings
    assert f'etchosts_address: "{{{{ {name} }}}}"' in found.fix
    assert lines({"vm1": {"ansible_host": A, name: B}}) == [f"{A} vm1"]
    assert warnings({"vm1": {"ansible_host": A, name: A}, "vm2": {"ansible_host": C, "ip": B, name: C}}) == []
