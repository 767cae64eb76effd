import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.records import pack, unpack
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts import syntax


@pytest.mark.parametrize(
    ("text", "normal"),
    [("10.0.0.1", "10.0.0.1"), ("0.0.0.0", "0.0.0.0"), ("FD00:0:0::0001", "fd00::1"), ("fe00::0", "fe00::")],
)
def test_address_gets_its_standard_spelling(text, normal):
    assert syntax.normal_address(text) == normal


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "empty"),
        ("10.74.8.090", "leading zero"),
        ("010.0.0.1", "leading zero"),
        ("10.0.0.256", "above 255"),
        ("10.0.1", "four parts"),
        ("10.0.0.1/24", "prefix length"),
        ("10.0.0.1:22", "port"),
        ("[fd00::2]", "brackets"),
        ("fe80::1%lo", "zone"),
        ("::ffff:10.0.0.1", "IPv4-mapped"),
        ("10.0.0.1\n", "white space"),
        ("\u0661.0.0.1", "neither"),
        ("fd00::1\0", "neither"),
        ("node1", "neither"),
    ],
)
def test_bad_address_is_refused_with_the_reason(text, reason):
    with pytest.raises(ValueError, match=reason):
        syntax.normal_address(text)


@pytest.mark.parametrize("name", ["W1.Example.Test", "db_1", "3com", "node.1", "a" * 63])
def test_name_is_lower_cased(name):
    assert syntax.normal_name(name) == name.lower()


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "empty"),
        ("a b", "white space"),
        ("a\n", "white space"),
        ("a#b", "contains '#'"),
        ("{{x}}", "contains '{'"),
        ("$host", "contains '\\$'"),
        ("\u212aube", "contains"),
        ("a.", "trailing dot"),
        ("a..b", "empty label"),
        ("-a", "hyphen"),
        ("a" * 64, "63"),
        ("a." * 127 + "a", "253"),
        ("1234", "address"),
        ("0x7f.1", "address"),
    ],
)
def test_bad_name_is_refused_with_the_reason(text, reason):
    with pytest.raises(ValueError, match=reason):
        syntax.normal_name(text)


def test_mappings_are_what_resolvers_read():
    data = (
        b"\xef\xbb\xbf10.0.0.1 behind-bom\n"
        b"10.0.0.2\tA b#c d\r\n"
        b"# 10.0.0.3 commented\n"
        b"010.0.0.4 octal\n"
        b"FD00::0002 a # caf\xe9\n"
        b"10.0.0.5\n"
        b"10.0.0.6 last"
    )
    assert syntax.mappings(data) == {"a": {"10.0.0.2", "fd00::2"}, "b": {"10.0.0.2"}, "last": {"10.0.0.6"}}


def test_digest_follows_the_mappings_and_nothing_else():
    digest = syntax.mapping_digest(b"10.0.0.1 a b\n::1 c\n")
    assert syntax.mapping_digest(b"# x\n0::1\tC\n10.0.0.1 b\n10.0.0.1 a a") == digest
    assert syntax.mapping_digest(b"10.0.0.1 a\n::1 b c\n") != digest


def test_lines_are_found_with_their_place_in_a_file_of_many_chunks():
    filler = b"0.0.0.0 ads.example.test\n" * 9000
    data = filler + b"10.0.0.1 N1#x\n" + filler + b"10.0.0.2 n10 # n1\n10.0.0.3 n1"
    found = [(line.number, data[line.start : line.end]) for line in syntax.lines_naming(data, {"n1"})]
    assert found == [(9001, b"10.0.0.1 N1#x\n"), (18003, b"10.0.0.3 n1")]


def test_long_entry_is_split_and_each_line_leads_with_the_canonical_name():
    names = [f"alias{number}.example.test" for number in range(100)]
    lines = syntax.render_line("10.0.0.1", ["n1", *names])
    assert all(len(line) <= 510 and line.startswith("10.0.0.1 n1 ") for line in lines)
    assert [name for line in lines for name in line.split()[2:]] == names


def test_two_of_the_longest_names_do_not_share_a_line():
    assert syntax.render_line("10.0.0.1", ["a" * 253, "b" * 253]) == ["10.0.0.1 " + "a" * 253, "10.0.0.1 " + "b" * 253]


def test_packing_round_trips_and_refuses_other_text():
    assert unpack(pack("10.0.0.1 a # \xe9\n")) == "10.0.0.1 a # \xe9\n"
    with pytest.raises(ValueError, match="not packed"):
        unpack("abcd")
