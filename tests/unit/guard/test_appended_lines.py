"""What is appended after the guard has repaired a file whose last line had no newline."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.daemon.mending import FirstPart

LOCALHOST = b"127.0.0.1 localhost\n"
BLOCK = b"# BEGIN kubehosts cluster nodes\n10.0.0.1 cp1\n# END kubehosts cluster nodes\n"


def other_lines_after(last_line, appended):
    part = LOCALHOST + last_line
    written = part + b"\n" + BLOCK
    whole = FirstPart.of(part, LOCALHOST + BLOCK, written).joined(written + appended)
    return whole.replace(BLOCK, b"").removeprefix(LOCALHOST)


@pytest.mark.parametrize(
    "last_line",
    [
        b"192.0.2.9 wiki ",
        b"192.0.2.9 wiki\t",
        b"192.0.2.9 wiki\r",
        b"  192.0.2.9 wiki",
        b"192.0.2.9 wiki # ",
        b"192.0.2.9 ",
        b"192.0.2.9",
        b"# a note ",
        b"#",
        b"junk",
    ],
)
@pytest.mark.parametrize("appended", [b"192.0.2.50 db\n", b"\t192.0.2.50 db \n", b"# theirs\n192.0.2.50 db\n"])
def test_a_line_of_its_own_stays_one(last_line, appended):
    assert other_lines_after(last_line, appended) == last_line + b"\n" + appended


def test_so_it_does_where_it_closes_the_other_writers_block():
    lines = other_lines_after(b"# BEGIN theirs\n192.0.2.9 wiki ", b"192.0.2.50 db\n# END theirs\n")

    assert lines == b"# BEGIN theirs\n192.0.2.9 wiki \n192.0.2.50 db\n# END theirs\n"


@pytest.mark.parametrize(
    ("last_line", "appended"),
    [
        (b"192.0.2.9 wi", b"ki\n"),
        (b"192.0.2.9 wiki ", b"alias\n"),
        (b"192.0.2.9 ", b"wiki alias\n"),
        (b"19", b"2.0.2.9 wiki\n"),
        (b"fd", b"00::9 wiki\n"),
    ],
)
def test_the_rest_of_a_cut_line_is_joined_to_it(last_line, appended):
    assert other_lines_after(last_line, appended) == last_line + appended
