"""Our lines in a Corefile."""

import ipaddress
import re

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.corefile import parse, server_blocks
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.stanza import corefile_line, put_in, take_out
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.syntax import Entry
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.corefiles import COREFILES, WANTED, block, theirs, without_comments

N1, N2, _ = WANTED


def added(text, wanted=(N1,), recorded=(), **files):
    return put_in(text, recorded, list(wanted), files)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_stanza_of_our_own_ends_in_fallthrough(newline):
    stanza = (
        "hosts /etc/coredns/kubehosts.none {",
        "   192.0.2.1 n1.k.test n1 # kubehosts",
        "   ttl 30",
        "   no_reverse",
        "   fallthrough",
    )
    assert added(block().replace("\n", newline)).text == block(*stanza, "}").replace("\n", newline)


def test_in_the_users_stanza_our_lines_go_above_fallthrough_and_theirs_have_the_last_word():
    own = "192.0.2.9 N1", "192.0.2.2 n2", "ttl 5", "no_reverse"
    edited = added(theirs(*own), [N1, N2])

    assert edited.text == theirs(*own, "192.0.2.1 n1.k.test # kubehosts")
    assert (edited.entries, edited.disputed) == ([Entry("192.0.2.1", ("n1.k.test",))], ["n1"])
    assert take_out(edited.text, edited.entries).rest == theirs(*own)


def test_no_name_of_ours_gets_ahead_of_theirs_in_a_pods_search_path():
    edited = added(theirs("192.0.2.9 n1"), [Entry("192.0.2.1", ("n1.cluster.local", "n1"))])
    assert (edited.entries, edited.disputed) == ([], ["n1.cluster.local", "n1"])


def test_the_file_that_their_stanza_reads_counts_as_theirs():
    assert added(theirs(head="hosts /etc/coredns/more"), more="192.0.2.9 n1\n").disputed == ["n1"]


def test_a_line_that_the_user_typed_into_our_stanza_stays():
    text = added(block()).text.replace("   ttl", "   192.0.2.80 wiki\n       ttl")
    rest = take_out(added(text, [N2], [N1]).text, [N2]).rest
    assert re.findall(r"192\S+ .*|fallthrough", rest) == ["192.0.2.80 wiki", "fallthrough"]


def test_a_recorded_entry_claims_only_one_line():
    line = "192.0.2.2 n2"
    assert (
        take_out(theirs(line, line), [N2]).rest
        == take_out(theirs(line, f"{line} # kubehosts"), [N2]).rest
        == theirs(line)
    )
    assert take_out(theirs(f"{line} # mine"), [N2]).entries == []


def test_our_stanza_gets_its_fallthrough_back():
    whole = added(block()).text
    assert added(whole.replace("       fallthrough\n", "")).text == whole


def test_names_that_another_server_block_answers_for_are_left_out():
    edited = added(block() + "K.test.:53 other.test {\n forward . 192.0.2.53\n}\nn1:1053 {\n whoami\n}\n")
    assert (edited.entries, edited.in_other_server_blocks) == ([Entry("192.0.2.1", ("n1",))], ["n1.k.test"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (block("hosts"), "does not end in fallthrough"),
        (block("hosts {", "192.0.2.9 x", "}"), "does not end in fallthrough"),
        (block("hosts {", "fallthrough", "192.0.2.9 x", "}"), "does not end in fallthrough"),
        (block("hosts { fallthrough }"), "on one line"),
        (theirs("{$ENTRY}"), "from the environment"),
        (theirs(head="hosts /etc/hosts k.test"), "leave out n1"),
        (block(*("hosts {", "fallthrough", "}") * 2), "two hosts stanzas"),
        (block("import /etc/coredns/custom/*.override"), "can't be read from here"),
        ("(a) {\n import a\n}\n" + block("import a"), "can't be read from here"),
        ("(a) {\n hosts {\n fallthrough\n }\n}\n" + block("import a"), "in a snippet"),
        (theirs(head="hosts /mnt/more"), "gives reverse lookups for '/mnt/more'"),
        (block("{$MORE}"), "from the environment"),
        (block().replace(":53", ":{$PORT}"), "from the environment"),
        (block().replace(".:53", "k.test"), "0 server blocks"),
        (block() * 2, "2 server blocks"),
        (block("cache {"), "never closed"),
        (block("}"), "opens no server block"),
        (block("cache {", "success 10 }"), "braces"),
        (block('log "}"'), "quote"),
        (block('log "open'), "quote"),
        (block("log#x }"), "# inside a word"),
        (block("log\u00a0x"), "unusual blank"),
        (block().replace("\n", "\r"), "unusual blank"),
        (block(*["a {"] * 5000), "braces"),
        (".:53\nreload\n", "opens no server block"),
    ],
)
def test_what_is_refused(text, cause):
    with pytest.raises(Error, match=re.escape(cause)) as refusal:
        added(text)
    assert (refusal.value.kind, bool(refusal.value.details["fix"])) == ("dns_refused", True)


def test_options_may_follow_fallthrough():
    assert added(block("hosts {", "fallthrough", "fallthrough_unsupported", "}")).entries == [N1]


@pytest.mark.parametrize(
    ("text", "reloads"),
    [
        (block().replace("reload", "# reload"), False),
        (block("hosts {", "reload 5s", "}").replace("reload\n", "\n"), False),
        (".:53 {\n errors\n}\nk.test {\n reload\n}\n", True),
        ("(a) {\n reload\n}\n.:53 {\n import a\n}\n", True),
        ("(a) {\n reload\n}\n.:53 {\n errors\n}\n", False),
    ],
)
def test_reload_in_any_server_block_watches_the_whole_file(text, reloads):
    assert server_blocks(text).reloads is reloads


@pytest.mark.parametrize("zone", ["2.0.192.in-addr.arpa", "192.0.2.0/24:53"])
def test_a_reverse_lookup_that_another_server_block_answers_is_left_to_it(zone):
    text = added(theirs("192.0.2.80 wiki", "198.51.100.1 git") + f"{zone} {{\n whoami\n}}\n").text
    assert ("80.2.0.192" in text, "1.100.51.198.in-addr.arpa:53" in text) == (False, True)


@settings(derandomize=True, database=None, deadline=None, max_examples=256)
@given(st.lists(st.sampled_from(["0", "fd00"]), min_size=8, max_size=8))
def test_every_ipv6_address_is_spelled_so_that_kubeadm_takes_it_for_an_address(groups):
    address = ipaddress.ip_address(":".join(groups))
    written = corefile_line(Entry(str(address), ("n1",))).split()[0]
    assert ipaddress.ip_address(written) == address
    assert re.search(r"[\da-f]:[:\da-f]+:[\da-f]", written)


def test_an_address_that_kubeadm_would_refuse_is_spelled_anew():
    wanted = [Entry("fd00::11", ("n1",))]
    text = added(block(), wanted).text
    assert " fd00:0::11 n1 " in text
    assert added(text.replace("fd00:0::11", "fd00::11"), wanted).text == text


def test_the_port_and_the_clusters_domain_are_read():
    found = server_blocks("dns://.:5353 {\n kubernetes in-addr.arpa Prod.test. {\n pods insecure\n }\n}\n")
    assert (found.port, found.cluster_domain) == (5353, "prod.test")


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(COREFILES, st.lists(st.sampled_from(WANTED), unique=True), st.booleans())
def test_adding_changing_and_removing_gives_the_same_bytes_or_is_refused(text, second, strip_comments):
    try:
        first = added(text, WANTED)
    except Error:
        return
    stored = without_comments(first.text) if strip_comments else first.text
    changed = put_in(stored, first.entries, second, {}, first.options)

    assert put_in(stored, first.entries, WANTED, {}, first.options).text == stored
    assert all(len(server.named("hosts")) <= 1 for server in parse(changed.text))
    ours = take_out(changed.text, changed.entries, changed.options)
    assert (ours.entries, ours.rest) == (changed.entries, text)


@settings(derandomize=True, database=None, deadline=None, max_examples=600)
@given(st.lists(st.sampled_from([*'{}"#\\ \t\r\n,.', "\n", " ", ".:53 {\n", "}\n", "reload\n", "hosts {\n", "import"])))
def test_any_text_is_read_or_refused(parts):
    text = "".join(parts)
    try:
        edited = added(text)
    except Error as error:
        assert error.kind == "dns_refused"
    else:
        assert take_out(edited.text, []).rest == text
