"""Patterns in the variables that name hosts, and variables that are not quite ours."""

import pytest

from tests.support.planning import numbered, plan, warnings

HOSTS = numbered("cp1", "w1", "w2", "x1")
GROUPS = {"rack": ["w2", "x1"], "k8s_cluster": list(HOSTS)}


@pytest.mark.parametrize(
    ("value", "excluded", "exempt_from_max_loss"),
    [
        ("w2  # replaced by w1", "w2", "w2"),
        ("w*", "w1 w2", ""),
        ("w1:w2", "w1 w2", "w1 w2"),
        (["W1", "x*"], "w1 x1", "w1"),
        ("rack:!x1", "w2", "w2"),
        ("w*:&rack", "w2", ""),
    ],
)
def test_patterns_exclude_but_only_literal_names_pass_the_loss_guard(value, excluded, exempt_from_max_loss):
    made = plan(HOSTS, GROUPS, {"etchosts_exclude": value})
    assert sorted(HOSTS.keys() - set(made.selection.listed)) == excluded.split()
    assert (made.draft.exempt_from_max_loss, made.findings) == (exempt_from_max_loss.split(), [])


@pytest.mark.parametrize("variable", ["etchosts_exclude", "etchosts_hosts", "etchosts_known_down"])
@pytest.mark.parametrize("term", ["typo", "typo*"])
def test_a_term_that_matches_nothing_is_a_warning(variable, term):
    (warning,) = warnings(HOSTS, GROUPS, {variable: f"w1,{term}"})
    assert warning.startswith(f'{variable} names "{term}"')


@pytest.mark.parametrize(
    ("name", "nearest"),
    [
        ("etchosts_domian", "etchosts_domain"),
        ("ETCHOSTS_DOMAIN", "etchosts_domain"),
        ("etc_hosts_domain", "etchosts_domain"),
        ("rolling_restart_worker", "rolling_restart_workers"),
        ("rolling_restart_of_kafka", None),
        ("etcd_member_name", None),
        ("etc_hosts_localhost_entries", None),
    ],
)
def test_a_misspelt_variable_is_a_warning_with_the_nearest_name(name, nearest):
    found = warnings({"n1": {"ip": "192.0.2.1", name: "x"}})
    assert found == [f"{name} is no variable of this collection. The nearest is {nearest}."] * bool(nearest)
