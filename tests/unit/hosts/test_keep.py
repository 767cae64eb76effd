import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.block import Block
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.keep import Keep, fill

OLD = b"10.0.0.1 n1.lab n1 api\nfd00::1 n1.lab n1 api\n10.0.0.10 n10.lab n10\n"


def filled(table, *bodies, extra=b""):
    """In `table`, a line `? NAME...` is a host known by its names, and `?? CLUE...` one whose name is not known."""
    lines, keeps = [], []
    for line in table.splitlines():
        sign, *words = line.decode().split()
        if sign.startswith("?"):
            keeps.append(Keep("host", words * (sign == "?"), words * (sign == "??"), len(lines)))
        else:
            lines.append(line)
    lines, missing = fill(lines, keeps, extra.splitlines(), [Block(0, 0, body) for body in bodies])
    return b"\n".join(lines), [keep.names for keep in missing]


@pytest.mark.parametrize(
    ("table", "block"),
    [
        (b"10.0.0.5 a\n? n10\n10.0.0.6 b", b"10.0.0.5 a\n10.0.0.10 n10.lab n10\n10.0.0.6 b"),
        (b"?? 10.0.0.10", b"10.0.0.10 n10.lab n10"),
        (b"? n10\n? n10.lab", b"10.0.0.10 n10.lab n10"),
        (b"? n1\n10.0.0.2 n2 api", b"10.0.0.1 n1.lab n1\nfd00::1 n1.lab n1\n10.0.0.2 n2 api"),
        (b"? n1\n10.0.0.1 heir", b"fd00::1 n1.lab n1 api\n10.0.0.1 heir"),
    ],
)
def test_placeholder_becomes_what_the_block_says_and_stays_so(table, block):
    assert filled(table, OLD) == (block, [])
    assert filled(table, block) == (block, [])


def test_placeholder_without_a_match_is_reported_and_not_written():
    assert filled(b"? n7 n7.lab\n? n10\n10.0.0.10 heir", OLD) == (
        b"10.0.0.10 heir",
        [["n7", "n7.lab"], ["n10"]],
    )


def test_our_block_outranks_the_adopted_one():
    assert filled(b"? n10\n? n2", OLD, b"10.9.9.9 n10\n10.0.0.2 n2\n")[0] == b"10.0.0.10 n10.lab n10\n10.0.0.2 n2"


def test_extra_entry_at_a_kept_address_is_not_copied_on_each_run():
    block = b"10.0.0.2 n2\n10.0.0.2 registry"
    assert filled(b"?? n2 10.0.0.2", block, extra=b"10.0.0.2 registry")[0] == block


def test_text_from_the_file_is_not_carried_into_the_block():
    assert filled(b"? n2", b"10.0.0.2 n2 {{fqdn}} # $x\n")[0] == b"10.0.0.2 n2"


def test_an_address_of_one_family_keeps_the_other_familys_line_too():
    assert filled(b"?? 10.0.0.1", OLD)[0] == b"10.0.0.1 n1.lab n1 api\nfd00::1 n1.lab n1 api"


def test_a_host_of_which_nothing_is_known_keeps_every_line_that_nobody_else_has():
    assert filled(b"10.0.0.1 n1.lab n1 api\n?? 192.0.2.200", OLD)[0] == b"10.0.0.1 n1.lab n1 api\n10.0.0.10 n10.lab n10"


def test_a_host_whose_names_fill_two_lines_keeps_both():
    split = b"10.0.0.1 n1.lab n1\n10.0.0.1 n1.lab api"
    assert filled(b"? n1", split) == (split, [])
