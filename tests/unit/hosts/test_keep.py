import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.block import Block
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.keep import fill

OLD = b"10.0.0.1 n1.lab n1 api\nfd00::1 n1.lab n1 api\n10.0.0.10 n10.lab n10\n"


def filled(table, *bodies, extra=b""):
    lines, missing = fill(table.splitlines(), extra.splitlines(), [Block(0, 0, body) for body in bodies])
    return b"\n".join(lines), missing


@pytest.mark.parametrize(
    ("table", "block"),
    [
        (b"10.0.0.5 a\n#keep n10\n10.0.0.6 b", b"10.0.0.5 a\n10.0.0.10 n10.lab n10\n10.0.0.6 b"),
        (b"#keep 10.0.0.10", b"10.0.0.10 n10.lab n10"),
        (b"#keep n10\n#keep n10.lab", b"10.0.0.10 n10.lab n10"),
        (b"#keep n1\n10.0.0.2 n2 api", b"10.0.0.1 n1.lab n1\nfd00::1 n1.lab n1\n10.0.0.2 n2 api"),
        (b"#keep n1\n10.0.0.1 heir", b"fd00::1 n1.lab n1 api\n10.0.0.1 heir"),
    ],
)
def test_placeholder_becomes_what_the_block_says_and_stays_so(table, block):
    assert filled(table, OLD) == (block, [])
    assert filled(table, block) == (block, [])


def test_placeholder_without_a_match_is_reported_and_not_written():
    assert filled(b"#keep n7 n7.lab\n#keep n10\n10.0.0.10 heir", OLD) == (
        b"10.0.0.10 heir",
        [["n7", "n7.lab"], ["n10"]],
    )


def test_our_block_outranks_the_adopted_one():
    assert (
        filled(b"#keep n10\n#keep n2", OLD, b"10.9.9.9 n10\n10.0.0.2 n2\n")[0] == b"10.0.0.10 n10.lab n10\n10.0.0.2 n2"
    )


def test_extra_entry_at_a_kept_address_is_not_copied_on_each_run():
    block = b"10.0.0.2 n2\n10.0.0.2 registry"
    assert filled(b"#keep n2 10.0.0.2", block, extra=b"10.0.0.2 registry")[0] == block


def test_text_from_the_file_is_not_carried_into_the_block():
    assert filled(b"#keep n2", b"10.0.0.2 n2 {{fqdn}} # $x\n")[0] == b"10.0.0.2 n2"
