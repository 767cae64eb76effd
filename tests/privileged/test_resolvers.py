"""What we write, as real resolvers read it. Needs root, and Debian's gcc, libc6-dev, musl-tools and iproute2."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.hosts_files import BASE, etchosts_node, hosts_block, kinds, put, the_finding
from tests.support.namespaces import namespace

HOSTS = Path("/etc/hosts")
TABLE = "10.0.0.1 n1\n10.0.0.2 n2\n"
LOOKUP = r"""
#include <netdb.h>
#include <stdio.h>
int main(int count, char **names) {
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
    char text[64];
    for (int i = 1; i < count; i++)
        if (!getaddrinfo(names[i], NULL, &hints, &found))
            for (; found; found = found->ai_next)
                if (!getnameinfo(found->ai_addr, found->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST))
                    printf("%s %s\n", names[i], text);
}
"""
# Answers every A query with a placeholder address, or with the argument "mute" never answers.
DNS = r"""
import select, socket, sys
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
print("ready", flush=True)
while sys.stdin not in select.select([server, sys.stdin], [], [])[0]:
    query, client = server.recvfrom(512)
    wants_a = query[-4:-2] == b"\0\1"
    record = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton("203.0.113.123")
    if sys.argv[1] != "mute":
        header = query[:2] + b"\x81\x80\0\1\0" + bytes([wants_a]) + bytes(4)
        server.sendto(header + query[12:] + record * wants_a, client)
"""


@pytest.fixture
def node(tmp_path):
    """A namespace with an /etc of its own, and no network but loopback."""
    etc = put(tmp_path / "etc/hosts").parent
    put(etc / "nsswitch.conf", "hosts: files\n")
    put(etc / "host.conf", "multi on\n")
    put(etc / "resolv.conf", "nameserver 127.0.0.1\noptions timeout:30\n")
    with namespace() as space:
        space.sh('cp /etc/ld.so.cache /etc/passwd "$1"; hostname n1; mount --bind "$1" /etc', etc)
        assert space.inside(HOSTS).samefile(etc / "hosts")
        yield space


def run(node, **options):
    return etchosts_node(HOSTS, TABLE, node.enter, system=True, **options)


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
@pytest.mark.parametrize("before", [BASE[:-1], b"\xef\xbb\xbf# caf\xe9\r\n" + BASE.replace(b"\n", b"\r\n")])
def test_every_name_resolves(node, tmp_path, compiler, before):
    subprocess.run([compiler, "-xc", "-", "-o", tmp_path / "lookup"], input=LOOKUP, text=True, check=True)
    put(node.inside(HOSTS), before)
    aliases = [f"alias{number}.example.test" for number in range(80)]
    longest = [".".join([letter * 63] * 4)[:253] for letter in "ab"]
    exactly_510 = ["c" * 63 + ".c" * 93, "d" * 63 + ".d" * 94]
    entries = [
        {"address": "10.0.0.1", "names": ["N1.Lab", "db_1", *aliases]},
        {"address": "FD00::0001", "names": ["n1.lab"]},
        {"address": "10.0.0.2", "names": longest},
        {"address": "10.0.0.3", "names": exactly_510},
    ]
    added = hosts_block(HOSTS, node.enter, entries=entries)["added"]
    block = "   10.0.0.4 indented #" + "x" * 490 + " 10.6.6.6 tail"
    added += hosts_block(HOSTS, node.enter, block=block, marker="# {mark} text")["added"]
    assert len(added) == 88

    expected = {f"{entry['name']} {entry['address']}" for entry in added} | {"wiki 192.0.2.80"}
    names = {line.split()[0] for line in expected}
    assert set(node.sh('"$@"', tmp_path / "lookup", *names).splitlines()) == expected
    assert max(len(line) for line in node.inside(HOSTS).read_bytes().splitlines()) == 510


def serve_dns(node, mode):
    put(node.inside("/etc/nsswitch.conf"), "hosts: dns files\n")
    server = subprocess.Popen(
        [*node.enter, sys.executable, "-c", DNS, mode], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    assert server.stdout.readline() == b"ready\n"
    return server


def test_placeholder_record_that_outranks_the_file_is_found(node):
    assert kinds(run(node)) == kinds(run(node, stage="verify")) == []
    with serve_dns(node, "placeholder"):
        assert "n1 (203.0.113.123), n2 (203.0.113.123)" in the_finding(run(node), "resolver_mismatch")["detail"]


def test_names_that_are_not_on_disk_yet_are_not_asked_for(node):
    with serve_dns(node, "placeholder"):
        assert kinds(run(node, stage="verify")) == []


def test_resolver_that_never_answers_is_given_up_on(node):
    with serve_dns(node, "mute"):
        assert kinds(run(node)) == ["resolver_unchecked"]


@pytest.mark.parametrize(
    ("address", "found"),
    [("10.0.0.1", []), ("10.0.0.2", []), ("fd00::1", [])]
    + [(other, ["address_not_local"]) for other in ("10.0.0.3", "10.0.0.255", "fd00::2")],
)
def test_own_address_must_be_on_an_interface(node, address, found):
    node.sh(
        "ip link add eth0 type veth peer name eth1; ip link set eth0 up; ip link set eth1 up;"
        " for address in fd00::1/64 10.0.0.1/24 10.0.0.2/24; do ip address add $address dev eth0; done"
    )
    assert kinds(run(node, check=True, own_names=["n1"], own_address=address)) == found


def test_hosts_file_of_a_container_is_named_as_such(node):
    node.sh("mount --bind /etc/hosts /etc/hosts")
    assert kinds(run(node)) == ["foreign_owner", "write_fallback"]
