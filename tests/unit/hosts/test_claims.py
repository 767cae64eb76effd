import fnmatch

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.claims import (
    Claim,
    claim_of,
    compile_patterns,
    judge,
)
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.syntax import parse_line
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.node_api import node

ANY = compile_patterns(["*", "*.*"], "names")
SEEDED = settings(derandomize=True, max_examples=200, deadline=None)


def test_only_the_name_and_the_first_internal_address_of_each_family_count():
    claim = claim_of(node("W1", "2001:DB8:0::1", "192.0.2.1", "192.0.2.2"))

    (accepted,), _ = judge([claim], ANY, {})

    assert accepted[:2] == ("w1", ("2001:db8::1", "192.0.2.1"))


@pytest.mark.parametrize(
    ("pattern", "name", "matches"),
    [
        ("worker-*", "worker-1", True),
        ("worker-*", "worker-1.example.test", False),
        ("worker-*", "my-worker-1", False),
        ("Worker-?.*.test", "worker-1.example.test", True),
        ("a?b", "a.b", False),
        ("a[!x]b", "a.b", False),
        ("w[1-3]", "w2", True),
        ("w[!1-3]", "w2", False),
        ("a.b", "axb", False),
    ],
)
def test_no_wildcard_matches_a_dot(pattern, name, matches):
    assert bool(compile_patterns([pattern], "names").fullmatch(name)) is matches


@pytest.mark.parametrize("pattern", ["", "a b", "w[", "w[3-1]", "w.+", "a,b", "{{ x }}", "w\n"])
def test_a_bad_pattern_is_an_error(pattern):
    with pytest.raises(Error, match=r"^names has [^{\n]*$"):
        compile_patterns([pattern], "names")


@SEEDED
@given(st.lists(st.sampled_from(["a", "b", "-", "*", "?", "[a-b]", "[!a]"]), min_size=1, max_size=5), st.text("ab-c"))
def test_without_dots_a_pattern_is_the_shells(parts, name):
    pattern = "".join(parts)

    assert bool(compile_patterns([pattern], "names").fullmatch(name)) == fnmatch.fnmatchcase(name, pattern)


@pytest.mark.parametrize(
    ("name", "addresses", "reason"),
    [
        ("localhost", ["192.0.2.1"], "reserved"),
        ("localhost.localdomain", ["192.0.2.1"], "reserved"),
        ("ip6-loopback", ["192.0.2.1"], "reserved"),
        ("1234", ["192.0.2.1"], "reads as an address"),
        ("w", [], "no InternalIP"),
        ("w", ["192.0.2.1", "::1"], "loopback"),
        ("w", ["::ffff:127.0.0.1"], "IPv4-mapped"),
        ("w", ["169.254.0.7"], "link-local"),
        ("w", ["fe80::1"], "link-local"),
        ("w", ["224.0.0.1"], "multicast"),
        ("w", ["0.0.0.0"], "unspecified"),
        ("w", ["192.0.2.1 registry"], "white space"),
        ("CP1", ["192.0.2.1"], "name cp1, which belongs to the host cp1"),
        ("cp1.local", ["192.0.2.1"], "name cp1, which belongs to the host cp1"),
        ("w", ["192.0.2.11"], "address 192.0.2.11, which belongs to the host cp1"),
    ],
)
def test_refusals(name, addresses, reason):
    taken = dict.fromkeys(["cp1", "192.0.2.11"], "the host cp1")

    accepted, (refusal,) = judge([Claim(name, tuple(addresses))], ANY, taken)

    assert (accepted, reason in refusal.reason) == ([], True), refusal


def test_of_nodes_with_one_address_the_ready_one_wins_and_then_the_older():
    address = ("192.0.2.1",)
    claims = [Claim("a", address, False, "2020"), Claim("b", address, True, "2026"), Claim("c", address, True, "2025")]

    accepted, refused = judge(claims, ANY, {})

    assert ([claim.name for claim in accepted], [refusal.name for refusal in refused]) == (["c"], ["a", "b"])


@pytest.mark.parametrize(("older", "newer", "both"), [("w", "w.a", False), ("w.a", "w", False), ("w.a", "w.b", True)])
def test_a_node_does_not_take_the_short_or_long_name_of_another(older, newer, both):
    accepted, _ = judge([Claim(newer, ("192.0.2.2",), True, "2"), Claim(older, ("192.0.2.1",), True, "1")], ANY, {})

    assert [claim.name for claim in accepted] == [older, newer][: 1 + both]


@SEEDED
@given(st.text("aZ1.-{}% #\n\0é", max_size=6), st.sampled_from(["192.0.2.1", "::2"]) | st.text("1.:{%\n", max_size=8))
def test_a_claim_is_one_plain_line_or_a_refusal_that_is_no_template(name, address):
    accepted, refused = judge([Claim(name, (address,))], ANY, {})

    assert len(accepted) + len(refused) == 1
    for claim in accepted:
        assert parse_line(f"{claim.addresses[0]} {claim.name}".encode()) == (claim.addresses[0], (name.lower(),))
    for refusal in refused:
        assert not set(str(refusal)) & set("{}\n\0")
