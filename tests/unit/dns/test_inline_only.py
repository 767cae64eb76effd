"""`hosts /dev/null`, the usual way to have inline entries only."""

import pytest

from tests.support.corefiles import block, theirs


@pytest.mark.parametrize("head", ["hosts /dev/null", "hosts /dev/null ."])
def test_it_gets_our_lines_keeps_its_reverse_lookups_and_is_given_back(cluster, head):
    original = theirs("192.0.2.80 wiki", head=head)
    cluster.edit(original)

    result = cluster.run()

    assert (result.findings, result.names) == ([], 3)
    assert "80.2.0.192.in-addr.arpa:53 {" in cluster.corefile
    cluster.run(present=False)
    assert cluster.corefile == original


def test_a_key_of_the_config_map_is_not_taken_for_it(cluster):
    cluster.put("coredns", {"Corefile": block("hosts /dev/null {", "fallthrough", "}"), "null": "192.0.2.99 n1\n"})

    assert cluster.run().findings == []
