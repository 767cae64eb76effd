"""A real CoreDNS starts afresh on whatever we make of a Corefile, and gives our names and the user's."""

import subprocess
import sys

from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.stanza import put_in
from hypothesis import assume, given, settings

from tests.support.corefiles import COREFILES, WANTED
from tests.support.namespaces import namespace
from tests.support.scratch_cluster import REPO
from tools.lab import coredns

ASK = f"""
import sys
sys.path.insert(0, "{REPO}/collections")
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.query import addresses
for name, address in zip(sys.argv[1::2], sys.argv[2::2]):
    assert addresses("127.0.0.1", 53, name, ":" in address) == {{address}}, name
"""


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(COREFILES)
def test_it_starts_on_the_result(tmp_path_factory, text):
    try:
        edited = put_in(text, [], WANTED, {})
    except Error:
        assume(False)
    path = tmp_path_factory.mktemp("coredns") / "Corefile"
    path.write_bytes(edited.text.encode())
    theirs = [pair for pair in (("wiki", "192.0.2.80"), ("git.corp.test", "192.0.2.81")) if pair[0] in text]
    expected = [*theirs, *((name, address) for address, names in edited.entries for name in names)]

    with namespace() as space:
        command = [*space.enter, coredns.program(), "-conf", path]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
            try:
                assert any(line.startswith("CoreDNS-") for line in server.stdout), edited.text
                space.sh('"$@"', sys.executable, "-c", ASK, *(word for pair in expected for word in pair))
            finally:
                server.kill()
