"""Lines that the inventory can't give, and that come from what the nodes have."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._nodefile.records import Witness
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.draft import Draft
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.plan import Plan
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.rows import Keep, Row

from tests.support.deciding import decided, node
from tests.support.planning import A, B, C, numbered, plan

OLD = "10.0.0.1 n1.lab n1 api\nfd00::1 n1.lab n1 api\n10.0.0.10 n10.lab n10\n"


def drafted(table, **fields):
    """In `table`, a line `? NAME...` is a host known by its names, and `?? CLUE...` one whose name is not known."""
    rows = []
    for sign, *words in map(str.split, table.splitlines()):
        keep = {"?": Keep(names=words), "??": Keep(clues=words)}.get(sign)
        rows.append(Row(words[0], {} if keep else {sign: "ip"}, [] if sign == "??" else words, keep))
    return Plan(draft=Draft(rows, max_loss="100%", **fields))


@pytest.mark.parametrize(
    ("table", "block"),
    [
        ("10.0.0.5 a\n? n10\n10.0.0.6 b", "10.0.0.5 a\n10.0.0.10 n10.lab n10\n10.0.0.6 b\n"),
        ("?? 10.0.0.10", "10.0.0.10 n10.lab n10\n"),
        ("? n10\n? n10.lab", "10.0.0.10 n10.lab n10\n"),
        ("? n1\n10.0.0.2 n2 api", "10.0.0.1 n1.lab n1\nfd00::1 n1.lab n1\n10.0.0.2 n2 api\n"),
        ("? n1\n10.0.0.1 heir", "fd00::1 n1.lab n1 api\n10.0.0.1 heir\n"),
        ("?? 10.0.0.1", "10.0.0.1 n1.lab n1 api\nfd00::1 n1.lab n1 api\n"),
        ("10.0.0.1 n1.lab n1 api\n?? 192.0.2.200", "10.0.0.1 n1.lab n1 api\n10.0.0.10 n10.lab n10\n"),
    ],
)
def test_a_host_that_is_not_known_has_the_lines_that_it_had_run_after_run(table, block):
    assert [decided(drafted(table), old).table.hosts for old in (OLD, block)] == [block, block]


def test_one_that_had_none_is_reported_and_not_written():
    decision = decided(drafted("? n7 n7.lab\n? n10\n10.0.0.10 heir"), OLD)

    assert (decision.table.hosts, [found.kind for found in decision.findings]) == (
        "10.0.0.10 heir\n",
        ["entry_missing"] * 2,
    )


def test_an_extra_entry_at_a_kept_address_is_not_copied():
    made = drafted("?? n2 10.0.0.2", extra="10.0.0.2 registry\n")

    assert decided(made, "10.0.0.2 n2\n10.0.0.2 registry\n").table.hosts == "10.0.0.2 n2\n"


def test_text_from_a_file_is_not_carried_into_the_table():
    assert decided(drafted("? n2"), "10.0.0.2 n2 {{fqdn}} # $x\n").table.hosts == "10.0.0.2 n2\n"


def test_a_host_whose_names_fill_two_lines_keeps_both():
    split = "10.0.0.1 n1.lab n1\n10.0.0.1 n1.lab api\n"

    assert decided(drafted("? n1"), split).table.hosts == split


def test_where_nodes_disagree_each_keeps_its_own_unless_the_cluster_knows():
    records = {"old": f"{A} n1\n", "visits": {"w": Witness(f"{B} n1\n")}}

    disputed, known = (decided(drafted("? n1"), nodes=nodes, **records) for nodes in ([], [node("n1", B)]))

    assert (disputed.hold, disputed.findings[0].kind) == ((["n1"], False, ""), "entry_missing")
    assert (known.table.hosts, known.hold.released, known.findings) == (f"{B} n1\n", f"{A} n1\n", [])


@pytest.mark.parametrize("addresses", [[B], []])
def test_a_node_keeps_its_line_when_it_leaves_the_inventory_and_no_node_gets_one_by_itself(addresses):
    nodes = [node("n", A), node("w", *addresses), node("registry", C)]

    decision = decided(plan(numbered("n")), f"{A} n\n{B} w.k.test w\n192.0.2.9 deleted\n", nodes)

    assert (decision.table.hosts, decision.removed) == (f"{A} n\n{B} w.k.test w\n", [("deleted", "192.0.2.9")])


@pytest.mark.parametrize(("excluded", "stays"), [("w", False), ("w*", True)])
def test_only_an_exclusion_by_name_takes_a_nodes_line(excluded, stays):
    made = plan(numbered("n", "w"), overrides={"etchosts_exclude": excluded})

    assert (f"{B} w" in decided(made, f"{A} n\n{B} w\n", [node("w", B)]).table.hosts) is stays


def test_the_plugins_cache_moves_and_removes_nothing():
    fresh = {"n": [B], "new": [C]}
    made = plan({"n": {"etchosts_address": A}}, {"kubehosts_discovered": ["n"]}, answers={"uncached": fresh})

    assert decided(made, f"{B} n\n{C} new\n", uncached=fresh).table.hosts == f"{B} n\n{C} new\n"
