"""The lines that a table gives one node."""

import hypothesis
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.hold import Hold
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.syntax import entries_of, pairs
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.table import Lines, Table, Wants, lines_for
from hypothesis import strategies as st

NAMES = st.sampled_from(["a", "b", "c", "d"])
BLOCKS = st.dictionaries(NAMES, st.sampled_from(["10.0.0.1", "10.0.0.2", "10.0.0.3"])).map(
    lambda addresses: "".join(f"{address} {name}\n" for name, address in addresses.items())
)
HOLDS = st.builds(Hold, st.lists(NAMES), st.booleans(), BLOCKS)


@hypothesis.settings(derandomize=True, database=None, deadline=None)
@hypothesis.given(BLOCKS, BLOCKS, HOLDS)
def test_a_held_name_keeps_its_one_address_and_a_second_application_changes_nothing(table, had, hold):
    lines = lines_for(Table(table), Wants(), Lines(had), hold).lines

    has = pairs(entries_of(lines.block))
    held = {pair for pair in pairs(entries_of(had)) if hold.everything or pair[0] in hold.words}
    assert held - pairs(entries_of(hold.released)) <= has <= held | pairs(entries_of(table))
    assert len(dict(has)) == len(has)
    assert dict(has).keys() >= dict(pairs(entries_of(table))).keys()
    assert lines_for(Table(table), Wants(), lines, hold).lines == lines


def test_a_node_gets_only_the_parts_that_it_wants_and_its_own_lines_last():
    table = Table("10.0.0.1 n1\n", "10.96.0.5 svc\n", "10.0.9.1 lb\n", "10.0.9.2 registry\n")
    wants = Wants(hosts=False, load_balancer=False, extra="10.0.9.3 mine\n")

    lines = lines_for(table, wants, Lines(), Hold()).lines

    assert lines.block == "10.96.0.5 svc\n10.0.9.2 registry\n10.0.9.3 mine\n"


def test_the_tables_address_for_a_name_outranks_the_one_in_an_image():
    lines = lines_for(Table(extra="10.0.9.2 api\n"), Wants(extra="10.0.9.1 api mine\n"), Lines(), Hold()).lines

    assert lines.block == "10.0.9.2 api\n10.0.9.1 mine\n"
