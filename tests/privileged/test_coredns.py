"""What a real CoreDNS answers from the Corefiles that we make."""

import contextlib
import ipaddress
import json
import subprocess
import sys

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.corefile import server_blocks
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.interception import intercepted
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.stanza import put_in
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.syntax import Entry, pairs
from hypothesis import assume, given, settings

from tests.support.corefiles import COREFILES, WANTED, as_release_1_1_wrote, block, theirs
from tests.support.namespaces import namespace
from tools.lab import coredns

# Prints, for each NAME and TYPE, the answers as [value, TTL]. CoreDNS does not compress names in so short a reply.
ASK = """
import json, select, socket, struct, sys
def name_at(data, at):
    return [data[at + 1 : at + 1 + data[at]].decode(), *name_at(data, at + 1 + data[at])] if data[at] else []
def ask(name, kind):
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    query = struct.pack("!6H", 1, 256, 1, 0, 0, 0) + labels + struct.pack("!BHH", 0, kind, 1)
    channel = socket.socket(type=socket.SOCK_DGRAM)
    channel.sendto(query, ("127.0.0.1", 53))
    reply, at = channel.recv(4096) if select.select([channel], [], [], 2)[0] else b"", len(query)
    # As resolvers do, it drops a reply to another question.
    for _ in range(reply[7] if reply[12:at] == query[12:] else 0):
        at = reply.index(0, at) + 11
        kind, _, ttl, size = struct.unpack_from("!HHIH", reply, at - 10)
        family = {1: socket.AF_INET, 28: socket.AF_INET6}.get(kind)
        yield socket.inet_ntop(family, reply[at : at + size]) if family else ".".join(name_at(reply, at)), ttl
        at += size
print(json.dumps([list(ask(*question)) for question in json.loads(sys.argv[1])]))
"""
A, PTR, AAAA = 1, 12, 28
# It stands in for the plugin `kubernetes` and for upstream servers, which come after `hosts` too.
LATER_PLUGIN = "forward . 127.0.0.1:1053"
UPSTREAM = ".:1053 {\n hosts none {\n  192.0.2.1 service.test\n }\n}\n"


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    """answers(corefile, questions) starts CoreDNS afresh, and returns each question's answers with their TTLs."""
    path = tmp_path_factory.mktemp("coredns") / "Corefile"
    with namespace() as space:

        def ask(text, questions):
            path.write_bytes(text.encode())
            command = [*space.enter, coredns.program(), "-conf", path]
            with contextlib.ExitStack() as stack:
                server = stack.enter_context(
                    subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
                )
                stack.callback(server.kill)
                assert any(line.startswith("CoreDNS-") for line in server.stdout), text
                return list(map(dict, json.loads(space.sh('"$@"', sys.executable, "-c", ASK, json.dumps(questions)))))

        yield ask


def forward(found):
    return [(name, AAAA if ":" in address else A) for name, address in found]


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(COREFILES)
def test_it_starts_on_the_result_and_gives_our_names_and_the_users(answers, text):
    try:
        edited = put_in(text, [], WANTED, {})
    except Error:
        assume(False)
    own = [pair for pair in (("wiki", "192.0.2.80"), ("git.corp.test", "192.0.2.81")) if pair[0] in text]
    expected = [*own, *pairs(edited.entries)]
    assert list(map(list, answers(edited.text, forward(expected)))) == [[address] for _, address in expected]


@pytest.mark.parametrize(
    "text",
    [
        block(),
        theirs("192.0.2.80 wiki wiki.test", "fd00::80 wiki", "192.0.2.2 theirs"),
        theirs("192.0.2.80 wiki", "no_reverse"),
        theirs(*(f"192.0.2.{last} host{last}" for last in range(50, 90)), head="hosts none"),
        as_release_1_1_wrote().replace("   ttl", "192.0.2.80 wiki\n ttl"),
    ],
    ids=["our stanza", "theirs", "theirs without reverse", "many of theirs", "theirs in ours"],
)
def test_no_reverse_lookup_changes_and_clients_keep_our_answers_for_30_seconds(answers, text):
    text = text.replace("errors", f"bind 127.0.0.1\n    {LATER_PLUGIN}") + UPSTREAM
    addresses = ["192.0.2.1", "192.0.2.2", "192.0.2.80", "192.0.2.89", "fd00::2", "fd00::80"]
    questions = [(ipaddress.ip_address(address).reverse_pointer, PTR) for address in addresses]
    before = answers(text, questions)

    *after, ours = answers(put_in(text, [], WANTED, {}).text, [*questions, ("n1", A)])

    assert list(before[0]) == ["service.test"]
    assert (list(map(list, after)), ours) == (list(map(list, before)), {"192.0.2.1": 30})


ANSWER = 'answer "{{ .Name }} 60 IN A 192.0.2.99"'


@pytest.mark.parametrize(
    ("directive", "hidden"),
    [
        (rf"template IN A lab.test {{|match .*\.lab\.test|{ANSWER}|fallthrough|}}", 2),
        (rf"template IN A lab.test {{|match ^[[:alpha:]]2\.|{ANSWER}|fallthrough|}}", 1),
        (rf"template IN A lab.test {{|match ^apps\.|{ANSWER}|}}", 2),
        (rf"template IN A {{|match ^apps\.|{ANSWER}|fallthrough lab.test|}}", 2),
        (f"template IN A other.test {{|{ANSWER}|}}", 0),
        ("template ANY AAAA {|rcode NXDOMAIN|}", 2),
        ("template IN MX {|rcode NXDOMAIN|}", 0),
        (r"rewrite name regex (.*)\.lab\.test {1}.default.svc.cluster.local", 3),
        (r"rewrite stop {|name regex (.*)\.lab\.test {1}.x|answer name (.*)\.x {1}.lab.test|}", 3),
        (r"rewrite name regex (.*)\.lab\.test {1}", 3),
        (r"rewrite stop {|name regex (.*)\.lab\.test {1}|answer name (.*)\. {1}.lab.test|}", 0),
        ("rewrite name n1.lab.test n1", 0),
        ("rewrite name suffix .lab.test .other.test", 3),
        ("rewrite name substring lab.test other.test", 3),
        ("rewrite name n1 n2", 1),
        ("rewrite continue name n1 n2|rewrite name n2 n1", 2),
        ("rewrite type AAAA A", 2),
    ],
)
def test_we_foresee_which_names_a_template_or_a_rewrite_takes(answers, directive, hidden):
    wanted = [
        Entry("192.0.2.1", ("n1.lab.test", "n1")),
        *(Entry(one, ("n2.lab.test", "n2")) for one in ("192.0.2.2", "fd00::2")),
    ]
    text, asked = put_in(block(*directive.split("|")), [], wanted, {}).text, sorted(pairs(wanted))

    wrong = {pair for pair, given in zip(asked, answers(text, forward(asked)), strict=True) if pair[1] not in given}

    assert (set(intercepted(server_blocks(text), asked)), len(wrong)) == (wrong, hidden)
