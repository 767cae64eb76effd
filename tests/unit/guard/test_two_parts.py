"""A writer that closes the file between two parts of it, as `head >hosts; tail >>hosts` does."""

import random
import time

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.daemon import keeper
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.daemon.mending import (
    FirstPart,
    is_unfinished,
    mend,
)

LOCALHOST = "127.0.0.1 localhost\n"
BELOW = "# BEGIN theirs\n192.0.2.7 git git.example.test # ours too\n# END theirs\n# 192.0.2.8 retired\n"


def append(node, text):
    with node.hosts.open("a") as stream:
        stream.write(text)


@pytest.fixture
def good(node):
    node.run()
    append(node, BELOW)
    node.start()
    return node.text()


@pytest.mark.parametrize("cut_after", ["192.0.2.9 w", "localhost\n", "10.0.0.2 w1\n", "# BEGIN theirs\n"])
def test_an_unfinished_file_is_not_written_while_its_rest_may_come(node, good, monkeypatch, cut_after):
    monkeypatch.setattr(keeper, "UNFINISHED_SECONDS", 30, raising=False)
    cut = good.index(cut_after) + len(cut_after)

    node.hosts.write_text(good[:cut])
    time.sleep(0.3)
    append(node, good[cut:])

    time.sleep(0.2)
    assert (node.text(), node.store.status().repairs) == (good, 0)


@pytest.mark.parametrize("cut_after", ["127.0", "192.0.2.9 w", "# BEGIN kubeh", "10.0.0.2 w1\n", "10.0.0.3 w"])
@pytest.mark.parametrize("reopens", [True, False], ids=["appended", "at its old offset"])
def test_a_rest_that_comes_after_the_repair_is_put_where_it_belongs(node, good, cut_after, reopens):
    cut = good.index(cut_after) + len(cut_after)
    node.hosts.write_text(good[:cut])
    node.until_repairs(1)

    with node.hosts.open("a" if reopens else "r+") as stream:
        stream.seek(0, 2) if reopens else stream.seek(cut)
        stream.write(good[cut:])

    node.until(lambda: node.text() == good)
    assert "guard_saw_loss" not in node.audit()


def test_a_run_between_the_two_parts_is_kept(node, good):
    node.hosts.write_text(LOCALHOST + "192.0.2.9 w")
    node.until_repairs(1)
    node.run("10.0.0.1 cp1\n10.0.0.2 w1\n10.0.0.4 w2\n")
    node.until_settled()

    append(node, good.partition("192.0.2.9 w")[2])

    node.until(lambda: node.text() == good.replace("10.0.0.3", "10.0.0.4"))


@pytest.mark.parametrize(
    "remains",
    [
        "# BEGIN kubehosts cluster nodes\n10.0.0.1 cp1\n10.0.0.2 w",
        "# BEGIN kubehosts cluster nodes\n10.9.0.1 cp1\n10.9.0.2 w1\n",
        "10.0.0.2 w1\n10.0.0.3 w2\n# END kubehosts cluster nodes\n",
    ],
    ids=["cut", "old addresses", "no BEGIN"],
)
def test_what_is_left_of_our_block_does_not_become_plain_lines(node, good, remains):
    node.hosts.write_text(LOCALHOST + remains)

    node.until_repairs(1)
    assert node.text() == LOCALHOST + node.block


def test_a_line_that_someone_else_appends_is_not_joined_to_a_last_line_without_newline(node, good):
    node.hosts.write_text(LOCALHOST + "192.0.2.7 theirs")
    node.until_repairs(1)

    append(node, "192.0.2.8 other\n")

    node.until_settled()
    assert node.text() == LOCALHOST + "192.0.2.7 theirs\n" + node.block + "192.0.2.8 other\n"


def test_a_file_that_lacks_only_our_block_is_not_waited_for(node, monkeypatch):
    monkeypatch.setattr(keeper, "UNFINISHED_SECONDS", 600, raising=False)
    monkeypatch.setattr(keeper, "_LONGEST_WAIT", 600, raising=False)
    pristine = node.text()
    node.run()
    node.start()

    node.hosts.write_text(pristine)

    node.until_repairs(1)


@pytest.mark.parametrize("seed", range(3))
def test_every_cut_of_the_last_good_file_and_of_another_loses_and_joins_nothing(node, seed):
    node.run()
    chance, states = random.Random(seed), node.store.states()
    good = (node.text() + BELOW).encode()
    lines = [f"192.0.2.{number} host{number}{chance.choice(['', ' alias', ' # note'])}\n" for number in range(5)]
    lines.insert(chance.randrange(6), node.block.replace("10.0.0.2", "10.9.0.2"))
    other = "".join([LOCALHOST, *lines]).encode()

    def mended(data):
        return mend(data, states, good, str(node.root)).content

    def meaning(data):
        return sorted({line.partition(b"#")[0].strip() for line in data.splitlines()} - {b""})

    for whole in (good, other):
        for cut in range(1, len(whole)):
            written = mended(whole[:cut])
            result = mended(FirstPart.of(whole[:cut], good, written).joined(written + whole[cut:]))
            assert result == good if whole == good else meaning(result) == meaning(mended(whole)), whole[:cut]


@pytest.mark.parametrize("marker", [b"# BEGIN VENDOR", b"# BACKEND_HOSTS_BEGIN", b"# Begin appendix"])
def test_a_word_with_end_in_it_closes_no_block(marker):
    assert is_unfinished(marker + b"\n192.0.2.5 theirs\n", LOCALHOST.encode())
