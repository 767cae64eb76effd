"""Reading a name server's reply."""

import contextlib

from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.query import read_reply
from hypothesis import given, settings
from hypothesis import strategies as st

# The question for n1, a CNAME to a.n1, and its two addresses.
REPLY = bytes.fromhex(
    "0001 8580 0001 0003 0000 0000  026e3100 0001 0001"
    "c00c 0005 0001 0000001e 0004 0161c00c"
    "0161c00c 0001 0001 0000001e 0004 c0000201"
    "0161026e3100 001c 0001 0000001e 0010 20010db8000000000000000000000001"
)


def test_names_may_be_whole_or_compressed():
    assert read_reply(REPLY).addresses == {"192.0.2.1", "2001:db8::1"}


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(st.integers(0, len(REPLY)), st.binary(max_size=8), st.booleans())
def test_a_damaged_reply_gives_addresses_or_a_value_error(position, noise, cut):
    with contextlib.suppress(ValueError):
        found = read_reply(REPLY[:position] + noise + (b"" if cut else REPLY[position + len(noise) :]))
        assert all("." in address or ":" in address for address in found.addresses)
