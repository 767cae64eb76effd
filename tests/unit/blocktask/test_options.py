import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._blocktask import options
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.block import make_marker
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.syntax import mappings
from ansible_collections.kubehosts.cluster.plugins.module_utils._safefile.rewrite import Rewritten, diff


def block_lines(text, encoding="utf-8"):
    return options.block_lines(text, [make_marker("# {mark} ours")], encoding)


def test_block_stays_as_typed_but_for_what_resolvers_disagree_on():
    text = "\ufeff# top\r\n10.0.0.1\tN1  x # why\n\n  FD00::01 n1"
    assert block_lines(text) == [b"# top", b"10.0.0.1\tN1  x # why", b"", b"fd00::1 n1"]


def test_long_comment_cannot_turn_into_an_entry_for_musl():
    lines = block_lines("10.0.0.1 n1 # " + "\xe9" * 300 + " 10.6.6.6 tail\n#" + "x" * 2000)
    assert max(map(len, lines)) <= 510
    assert mappings(b"\n".join(lines)) == {"n1": {"10.0.0.1"}}
    assert b"".join(lines).decode().count("\xe9") == 300


@pytest.mark.parametrize(
    "line",
    [
        "n1 10.0.0.1",
        "10.0.0.1",
        "10.0.0.1 a\r10.0.0.2 b",
        "10.0.0.1\xa0a",
        "# a\r10.0.0.2 b",
        "# a\u2028b",
        "# {{ x }}",
        "10.0.0.1 a # {% x",
        "  # END ours",
    ],
)
def test_bad_block_line_is_refused_by_number(line):
    with pytest.raises(Error, match="block line 2: "):
        block_lines(f"10.0.0.9 fine\n{line}\n")


def test_every_fault_of_the_entries_is_in_one_message():
    entries = [
        {"address": "10.0.0.01", "names": ["fine"]},
        {"address": "10.0.0.2", "names": ["a\n10.6.6.6 b", True]},
        {"address": "10.0.0.3", "names": []},
        {"ip": "10.0.0.4"},
        "10.0.0.5 text",
        {"names": "alone"},
    ]
    with pytest.raises(Error) as refusal:
        options.entry_lines(entries)
    faults = str(refusal.value).splitlines()[1:]
    assert [fault.partition(":")[0] for fault in faults] == [f"entries[{n}]" for n in (0, 1, 1, 2, 3, 4, 5)]


def test_block_above_the_limit_is_refused():
    with pytest.raises(Error, match="the limit is 2,000,000"):
        block_lines("\n" * 2_000_001)


@pytest.mark.parametrize("name", ["utf-16", "cp037", "rot13", "klingon"])
def test_encoding_must_extend_ascii(name):
    with pytest.raises(Error, match="encoding is"):
        options.codec(name)


def test_bad_pattern_names_its_option():
    with pytest.raises(Error, match="insertbefore is"):
        options.placer("(", None, "utf-8")


def test_diff_of_a_huge_file_shows_only_the_part_that_changed():
    filler = b"0.0.0.0 ads.example.test\n" * 20_000
    shown = diff("hosts", Rewritten(filler + b"10.0.0.1 a\n" + filler, filler + b"10.0.0.22 a\n" + filler))
    assert len(shown["before"]) < 5000
    assert shown["after"] == shown["before"].replace("10.0.0.1 a", "10.0.0.22 a") != shown["before"]
