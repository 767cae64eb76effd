"""A `*` in the marker of the blocks to adopt."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.block import make_adopted_marker, make_marker
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.pod_copy import HEADER
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.pod_copy_merge import Merger
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.splice import BlockSpec, Splice
from hypothesis import given, settings
from hypothesis import strategies as st

OURS = make_marker("# {mark} our nodes")
PATTERN = "# {mark} ANSIBLE MANAGED BLOCK *"
LOCALHOST = b"127.0.0.1 localhost\n"
TABLE = b"10.0.0.1 n1\n10.0.0.2 n2\n"


def block(name, body):
    return b"# BEGIN %b\n%b# END %b\n" % (name, body, name)


def per_host(name, address):
    return block(b"ANSIBLE MANAGED BLOCK " + name, b"%b %b\n" % (address, name))


def adopted(data, template=PATTERN):
    return Splice(data, BlockSpec(OURS, lambda _blocks: TABLE.splitlines(), [make_adopted_marker(template)])).data


WRITTEN = block(b"our nodes", TABLE)


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_each_hosts_block_is_taken_over_and_a_strangers_line_stays(newline):
    before = LOCALHOST + per_host(b"n1", b"10.0.0.9") + per_host(b"wiki", b"10.0.0.7") + per_host(b"n2", b"10.0.0.2")
    after = LOCALHOST + WRITTEN + b"10.0.0.7 wiki\n"
    assert adopted(before.replace(b"\n", newline)) == after.replace(b"\n", newline)


@pytest.mark.parametrize("template", ["# * {mark}", "# host * in * {mark}", "#*{mark}"])
def test_the_star_may_stand_anywhere(template):
    assert adopted(b"# host n1 in a (1) BEGIN\n10.0.0.9 n1\n# host n1 in a (1) END\n", template) == WRITTEN


@pytest.mark.parametrize(
    ("template", "name"),
    [
        (PATTERN, b"ANSIBLE MANAGED BLOCK"),
        ("# {mark} *", b"kubehosts staging"),
        ("# {mark} ***", b"theirs"),
        ("# {mark} n?", b"n1"),
    ],
    ids=["no match", "another cluster's", "a row of stars is text", "so is a question mark"],
)
def test_other_blocks_stay(template, name):
    theirs = block(name, b"10.0.0.7 wiki\n")
    assert adopted(theirs, template) == theirs + WRITTEN


def test_a_begin_never_pairs_with_another_hosts_end():
    damaged = b"# BEGIN ANSIBLE MANAGED BLOCK a\n10.0.0.9 n1\n# END ANSIBLE MANAGED BLOCK b\n"
    assert adopted(damaged) == damaged + WRITTEN


LINES = [b"# %b ANSIBLE MANAGED BLOCK %b\n" % (mark, name) for mark in (b"BEGIN", b"END") for name in (b"a", b"b")]
LINES += [b"10.0.0.7 wiki\n", b"10.0.0.9 n1\n", b"# a comment\n", WRITTEN]


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(LINES), max_size=10).map(b"".join), st.sampled_from([PATTERN, "# {mark} *"]))
def test_no_order_of_markers_costs_a_strangers_line_or_a_second_change(data, template):
    once = adopted(data, template)

    assert [once.count(line) for line in (b"10.0.0.7 wiki\n", b"# a comment\n", WRITTEN)] == [
        *(data.count(b"10.0.0.7 wiki\n"), data.count(b"# a comment\n"), 1)
    ]
    assert adopted(once, template) == once


def test_a_pods_copy_loses_those_blocks_too():
    merger = Merger(LOCALHOST + WRITTEN, TABLE, [OURS, make_adopted_marker(PATTERN)], lambda _address: False)
    assert merger.merge(HEADER + LOCALHOST + per_host(b"n1", b"10.0.0.9")).content == HEADER + LOCALHOST + WRITTEN
