"""What a pod's hosts file becomes, given the node's."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.block import make_marker
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.pod_copy import ALIASES, HEADER
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.pod_copy_merge import Merger
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.syntax import mappings
from hypothesis import given, settings
from hypothesis import strategies as st

quick = settings(derandomize=True, max_examples=200, deadline=None, database=None)
OURS = make_marker("# {mark} kubehosts cluster nodes")
LOCALHOST = b"127.0.0.1 localhost\n"
CP1, W1, W2 = b"10.0.0.1 cp1\n", b"10.0.0.21 w1\n", b"10.0.0.22 w2\n"
OWN_LINE = b"192.0.2.50 my-own-line\n"
OWN_ALIASES = ALIASES + b"192.0.2.1\tone\ttwo\n"


def etcd_manager(lines=b"192.0.2.7 etcd-a.internal\n"):
    return b"# Begin host entries managed by etcd-manager[etcd] - do not edit\n%b%b" % (
        lines,
        b"# End host entries managed by etcd-manager[etcd]\n",
    )


def node(*lines, above=b""):
    return b"".join([above, LOCALHOST, OURS.begin, b"\n", *lines, OURS.end, b"\n"])


def merge(copy, node_file, table=None):
    return Merger(node_file, table, [OURS], lambda address: address == "10.0.0.1").merge(HEADER + copy)


@pytest.mark.parametrize("aliases", [b"", OWN_ALIASES])
def test_a_copy_with_nothing_of_its_own_becomes_what_kubelet_would_write(aliases):
    merged = merge(node(CP1, W1) + aliases, node(CP1, W2))

    assert (merged.stale, merged.content) == (True, HEADER + node(CP1, W2) + aliases)


@pytest.mark.parametrize("own", [b"", OWN_ALIASES])
def test_the_nodes_own_aliases_section_is_not_taken_for_the_pods(own):
    section = ALIASES + b"192.0.2.9\tnode-alias\n"

    assert merge(node(W1) + section + own, node(W2) + section).content == HEADER + node(W2) + section + own


@pytest.mark.parametrize("aliases", [b"", OWN_ALIASES])
def test_a_pod_keeps_its_line_and_its_block_and_they_do_not_make_it_stale(aliases):
    copy = node(CP1) + aliases + OWN_LINE + etcd_manager()

    assert not merge(copy, node(CP1)).stale
    assert merge(copy, node(CP1, W1)).content == HEADER + node(CP1, W1) + OWN_LINE + etcd_manager() + aliases


def test_on_an_unmarked_line_only_the_nodes_names_follow_the_node():
    merged = merge(node(CP1) + b"192.0.2.50 W1 mine # why\n", node(CP1, W1))

    assert merged.content == HEADER + node(CP1, W1) + b"192.0.2.50 mine # why\n"


def test_a_block_that_the_node_has_too_follows_the_node():
    assert merge(node() + etcd_manager(W1), node() + etcd_manager(W2)).content == HEADER + node() + etcd_manager(W2)


def test_a_block_of_ours_goes_when_the_node_has_dropped_it():
    assert merge(node(CP1), LOCALHOST).content == HEADER + LOCALHOST


@pytest.mark.parametrize("own", [etcd_manager(b"192.0.2.7 w1\n"), ALIASES + b"192.0.2.7\tw1\n"])
def test_a_disagreement_in_the_pods_own_block_is_reported_and_is_not_staleness(own):
    merged = merge(node(W1) + own, node(W1))

    assert (merged.stale, merged.disagreements) == (False, [("w1", "192.0.2.7", "10.0.0.21")])
    assert merge(node(W1) + own, node(W1, W2)).content.endswith(own)


def test_a_wrong_line_of_the_nodes_is_withheld_and_its_other_names_are_not():
    broken = node(CP1, W1, W2, above=b"10.0.0.22 w1 printer\n")

    merged = merge(node(CP1, W1), broken, CP1 + W1 + W2)

    assert merged.content == HEADER + node(CP1, W1, W2, above=b"10.0.0.22 printer\n")
    assert list(map(str, merged.withheld)) == ["line 1 maps w1 to 10.0.0.22, not 10.0.0.21"]
    assert not merge(merged.content[len(HEADER) :], broken, CP1 + W1 + W2).stale


def test_only_the_nodes_own_name_may_be_on_a_loopback_address():
    merged = merge(node(CP1, W1), node(CP1, W1, above=b"127.0.1.1 cp1 w1\n"), CP1 + W1)

    assert [conflict.name for conflict in merged.withheld] == ["w1"]


@pytest.mark.parametrize("reset", [LOCALHOST, b"# nothing\n"])
def test_a_file_that_was_reset_takes_no_name_from_a_pod(reset):
    copy = node(CP1, W1, b"192.0.2.9 extra\n")

    merged = merge(copy, reset, CP1 + W1)

    assert (merged.stale, merged.kept) == (False, ["cp1", "extra", "w1"])
    assert mappings(merged.content) == mappings(copy)


def test_names_that_were_kept_follow_the_node_again_once_it_is_mended():
    kept = merge(node(CP1, W1), LOCALHOST + b"192.0.2.3 new\n", CP1 + W1).content

    assert set(mappings(kept)) == {"localhost", "cp1", "w1", "new"}
    assert set(mappings(merge(kept[len(HEADER) :], node(CP1), CP1).content)) == {"localhost", "cp1", "new"}


def test_a_name_that_the_block_has_lost_or_has_wrong_stays_right():
    merged = merge(node(CP1, W1, W2), node(CP1, b"10.0.0.99 w2\n"), CP1 + W1 + W2)

    assert not merged.stale
    assert mappings(merged.content) == mappings(node(CP1, W1, W2))


pieces = st.sampled_from(
    [CP1, W1, W2, b"10.0.0.99 W1 other\r\n", b"\n", b"# note\n", b"\xff\n", b"::1 b\n", b"fd00::21 w1\n", OWN_LINE]
)
texts = st.lists(pieces, max_size=5).map(b"".join)
files = st.builds(lambda above, inside, below: node(inside, above=above) + below, texts, texts, texts)
tables = st.sampled_from([None, CP1 + W1, CP1 + W1 + W2])
aliases = st.sampled_from([b"", OWN_ALIASES])


@quick
@given(files, st.one_of(files, texts), tables, aliases, st.booleans())
def test_a_merge_settles_at_once_and_keeps_what_is_the_pods(old, new, table, own_aliases, final_newline):
    new = new if final_newline else new.rstrip(b"\n")

    merged = merge(old + own_aliases + b"192.0.2.51 mine\n" + etcd_manager(), new, table)

    assert not merge(merged.content[len(HEADER) :], new, table).stale
    assert all(part in merged.content for part in (b"\n192.0.2.51 mine\n", etcd_manager(), own_aliases))


@quick
@given(files, st.one_of(files, texts))
def test_a_pod_with_the_right_answer_keeps_exactly_that(old, new):
    right = node(W1)

    merged = merge(right, new, W1)

    assert {address for address in mappings(merged.content)["w1"] if "." in address} == {"10.0.0.21"}
    assert mappings(merge(old, new).content).items() >= mappings(new).items()
