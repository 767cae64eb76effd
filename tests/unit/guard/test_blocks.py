"""One guard for the blocks of several markers, and the files that format 1 stored."""

import json
import shutil
from pathlib import Path

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.state import (
    ACCESS,
    PROGRAM,
    STATE,
    Settings,
    checksum,
)

LOCALHOST = "127.0.0.1 localhost\n"
BLUE, BLUE_TABLE = "# {mark} kubehosts blue", "10.1.0.1 blue1\n10.1.0.2 blue2\n"
BLUE_BLOCK = f"# BEGIN kubehosts blue\n{BLUE_TABLE}# END kubehosts blue\n"
FOLLOWED = "# BEGIN kubehosts followed Nodes\n10.0.1.1 worker-1\n# END kubehosts followed Nodes\n"


def wipe(node):
    node.until_settled()
    repairs = node.store.status().repairs
    node.hosts.write_text(LOCALHOST)
    node.until_repairs(repairs + 1)
    return node.text().removeprefix(LOCALHOST)


def settings(node):
    return sorted(block.settings for block in node.store.states().blocks.values())


def test_each_block_that_asked_is_guarded_with_its_own_settings(node):
    node.run(follow_nodes=["worker-*"], on_conflict="fail")
    node.run(BLUE_TABLE, marker=BLUE, guard=True)
    node.run("10.2.0.1 green1\n", marker="# {mark} kubehosts green")
    node.start()

    assert wipe(node) in (node.block + BLUE_BLOCK, BLUE_BLOCK + node.block)
    assert settings(node) == [Settings(BLUE), Settings(follow_nodes=("worker-*",))]

    node.hosts.write_text(LOCALHOST + "10.9.9.9 w1\n")
    node.until(lambda: "maps w1 to 10.9.9.9" in node.store.status().problems.get("file", ""))
    assert node.text() == LOCALHOST + "10.9.9.9 w1\n" + BLUE_BLOCK


@pytest.mark.parametrize("ending", [{"present": False}, {"guard": False}], ids=["uninstall", "false"])
def test_ending_one_blocks_guarding_leaves_the_others_and_their_followed_nodes(node, ending):
    node.run(follow_nodes=["worker-*"])
    node.run(BLUE_TABLE, marker=BLUE, guard=True)
    node.hosts.write_text(node.text() + FOLLOWED)
    node.store.write(STATE, node.store.states().blocks[STATE]._replace(followed="10.0.1.1 worker-1\n").encoded())
    node.store.write("hosts", node.text().encode())
    node.store.write(ACCESS, b"a token that no longer works")

    visit = node.run(BLUE_TABLE * ending.get("present", True), marker=BLUE, **ending)

    assert (FOLLOWED in node.text(), visit.result(writes=True).follows) == (True, True)
    node.start()
    assert wipe(node) == node.block + FOLLOWED
    node.stop()
    node.run("", present=False)
    assert not Path(node.store.folder).exists()


def test_a_block_that_is_taken_over_hands_its_guarding_on(node):
    node.run(follow_nodes=["worker-*"])
    node.start()

    node.run(marker=BLUE, adopt=["# {mark} kubehosts cluster nodes"])

    assert wipe(node) == node.block.replace("cluster nodes", "blue")
    assert settings(node) == [Settings(BLUE, ("worker-*",))]


def test_a_damaged_state_holds_up_no_other_block_and_only_its_own_run_replaces_it(node):
    node.run(follow_nodes=["worker-*"])
    node.run(BLUE_TABLE, marker=BLUE, guard=True)
    node.start()
    node.store.write(STATE, b"?")

    node.hosts.write_text(LOCALHOST)

    node.until(lambda: node.text() == LOCALHOST + BLUE_BLOCK)
    node.run(BLUE_TABLE, marker=BLUE)
    assert node.store.read(STATE) == b"?"
    node.run()
    assert settings(node) == [Settings(BLUE), Settings(follow_nodes=("worker-*",))]


def test_the_files_of_format_1_open_whole(node):
    shutil.copytree(Path(__file__).with_name("format1"), node.store.folder, dirs_exist_ok=True)
    Path(node.store.path("saved-copy")).rename(node.store.path("hosts.kubehosts-20260101T000000.000000Z~"))
    expected = Settings(BLUE, ("worker-*",), "/var/lib/textfile")

    block, status = node.store.states().blocks[STATE], node.store.status()

    assert (block.settings, block.lines) == (expected, "10.0.0.1 cp1\n10.0.0.2 w1\n10.0.0.3 w2\n")
    assert (block.path, block.on_conflict, block.own_names) == ("/etc/hosts", "remove", ["cp1"])
    assert block.exempt_from_max_loss == ["worker-9"]
    assert (status.repairs, status.settings[STATE][1:], node.store.access().port) == (1, expected[1:], 6443)
    node.hosts.write_text(LOCALHOST)
    assert '"192.0.2.9 wiki"' in node.audit()["guard_saw_loss"]

    # The guard must not see this machine's paths.
    stored = json.loads(node.store.read(STATE))
    stored["data"].update(path=str(node.hosts), guard_metrics="")
    node.store.write(STATE, json.dumps({**stored, "checksum": checksum(stored["data"])}).encode())
    node.store.write(PROGRAM, b"of release 1")
    assert node.run(marker=BLUE).result(writes=True).needs_program
    assert (settings(node), json.loads(node.store.read(STATE))["format"]) == ([expected._replace(metrics_folder="")], 3)
