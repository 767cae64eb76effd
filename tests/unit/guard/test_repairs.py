import contextlib
import json
import os
import time
from pathlib import Path

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.daemon.other_writer import Backoff
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.state import STATE
from ansible_collections.kubehosts.cluster.plugins.module_utils._safefile.lock import Lock
from ansible_collections.kubehosts.cluster.plugins.module_utils._system import inotify

LOCALHOST = "127.0.0.1 localhost\n"
THEIRS = "# theirs\n192.0.2.7 theirs\n"
OLD = (
    "# BEGIN kubehosts cluster nodes\n10.9.0.2 w1\n10.9.0.3 a\n10.9.0.4 b\n10.9.0.5 c\n# END kubehosts cluster nodes\n"
)


def rename_in(path, text):
    path.with_name("new").write_text(text)
    path.with_name("new").rename(path)


@pytest.mark.parametrize(
    ("damage", "theirs", "said"),
    [
        (lambda path: path.write_text(""), "", "the file was empty; the block was missing; localhost was missing"),
        (Path.unlink, "", "the file was missing; the block was missing; localhost was missing"),
        (lambda path: rename_in(path, THEIRS), THEIRS, "the block was missing; localhost was missing"),
        (lambda path: path.write_text(THEIRS.rstrip()), THEIRS, "the block was missing; localhost was missing"),
        (
            lambda path: path.write_text(LOCALHOST + THEIRS + OLD),
            THEIRS,
            "the block lacked cp1, w2, and had a wrong address for w1, and also had a, b, c",
        ),
    ],
    ids=["emptied", "deleted", "renamed", "no final newline", "an old copy that the limit on loss would keep"],
)
def test_our_lines_come_back_beside_the_other_writers(node, capfd, damage, theirs, said):
    node.run()
    good = node.text()
    node.start()

    damage(node.hosts)

    node.until_repairs(1)
    assert node.text() == LOCALHOST + theirs + node.block
    assert node.store.status().last_repair == said
    (copy,) = Path(node.store.folder).glob("hosts.*~")
    assert copy.read_text() == good
    (line,) = capfd.readouterr().err.splitlines()
    assert line.endswith(f"{said}. Of the lines that others wrote, 1 went too. The last good file is {copy}")


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: rename_in(path, "")], ids=["missing", "empty"])
def test_mode_and_attributes_come_back_even_after_a_restart(node, damage):
    node.hosts.chmod(0o604)
    labels = {}
    with contextlib.suppress(OSError):  # Not every file system has them.
        os.setxattr(node.hosts, "user.label", b"net_conf_t")
        labels = {"user.label": b"net_conf_t"}
    node.run()
    node.start()
    node.stop()
    damage(node.hosts)

    node.start()

    assert (node.text(), node.hosts.stat().st_mode & 0o777) == (LOCALHOST + node.block, 0o604)
    assert {name: os.getxattr(node.hosts, name) for name in labels} == labels


def test_an_empty_or_missing_file_is_left_alone_for_half_a_second(node):
    node.run()
    node.start()
    for number, damage in enumerate((Path.unlink, lambda path: path.write_text("")), 1):
        started = time.monotonic()
        damage(node.hosts)
        node.until(node.text)
        assert time.monotonic() - started >= 0.5
        node.until_repairs(number)


def test_a_writer_is_waited_for_as_long_as_it_has_the_file_open(node):
    node.run()
    node.start()

    with node.hosts.open("w") as stream:
        stream.write(LOCALHOST + "192.0.2.7 the")
        stream.flush()
        time.sleep(0.8)
        stream.write("irs\n")

    node.until_repairs(1)
    assert node.text() == LOCALHOST + "192.0.2.7 theirs\n" + node.block


def test_a_link_is_followed_and_stays(node):
    target = node.root / "elsewhere"
    node.hosts.rename(target)
    node.hosts.symlink_to(target)
    node.run()
    node.start()

    rename_in(target, LOCALHOST)

    node.until_repairs(1)
    assert (node.hosts.is_symlink(), target.read_text()) == (True, LOCALHOST + node.block)


def test_without_inotify_it_polls(node, monkeypatch, capfd):
    real = inotify.FileWatch._checked
    monkeypatch.setattr(inotify.FileWatch, "_checked", lambda self, fd: os.close(fd) or real(self, -1))
    node.run()
    node.start()

    node.hosts.write_text(LOCALHOST)

    node.until_repairs(1)
    assert capfd.readouterr().err.count("so the guard polls") == 1


def test_while_our_lines_are_whole_nothing_is_written(node):
    node.run(on_conflict="remove")
    node.start()
    text = "10.9.9.9 w1\n" + node.text().replace("10.0.0.2 w1", "10.0.0.2\tw1") + "# Ansible inventory hosts BEGIN\n"

    node.hosts.write_text(text)

    node.until(lambda: node.store.read("hosts") == text.encode())
    assert (node.text(), node.store.status().repairs) == (text, 0)


def test_a_run_is_never_undone(node):
    node.run()
    node.start()

    for number in range(4, 8):
        node.run(f"10.0.0.1 cp1\n10.0.0.2 w1\n10.0.0.{number} w{number}\n")
        node.until(lambda: node.store.read("hosts").decode() == node.text())

    assert ("w7" in node.text(), "w6" in node.text(), node.store.status().repairs) == (True, False, 0)


def test_a_state_that_is_taken_back_under_the_lock_is_never_written(node):
    node.run("10.0.0.8 refused\n")
    refused = node.store.read(STATE)
    node.run()
    state, text = node.store.read(STATE), node.text()
    node.start()

    with Lock(str(node.hosts), b"").held(5):
        node.store.write(STATE, refused)
        time.sleep(0.3)
        node.store.write(STATE, state)

    node.stop()
    assert (node.text(), node.store.status().repairs) == (text, 0)


def later_format(text):
    return json.dumps(json.loads(text) | {"format": 4})


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda text: text[:-20], "is damaged"),
        (lambda text: text.replace("10.0.0.2", "10.0.0.7"), "is damaged"),
        (lambda text: "[]", "is damaged"),
        (later_format, "has format 4, which a later release wrote"),
    ],
)
def test_a_state_that_cannot_be_trusted_means_no_write(node, capfd, spoil, said):
    node.run()
    node.store.write(STATE, spoil(node.store.read(STATE).decode()).encode())
    node.hosts.write_text(THEIRS)

    node.start()

    assert (node.text(), f"state.json {said}. Run the playbook" in capfd.readouterr().err) == (THEIRS, True)
    if spoil is not later_format:
        node.run()
        node.until(lambda: node.store.status().file_right)


def test_it_refuses_a_conflict_where_the_role_would(node):
    node.run(on_conflict="fail")
    node.start()

    node.hosts.write_text("10.9.9.9 w1\n")

    node.until(lambda: "maps w1 to 10.9.9.9" in node.store.status().problems.get("file", ""))
    assert node.text() == "10.9.9.9 w1\n"
    node.hosts.write_text(THEIRS)
    node.until_repairs(1)
    assert node.store.status().problems == {}


def test_it_refuses_a_file_that_a_machine_config_has_come_to_own(node):
    node.run(system=True)
    node.start()
    config = {"spec": {"config": {"storage": {"files": [{"path": "/etc/hosts"}]}}}}
    (node.root / "etc/mcd-currentconfig.json").write_text(json.dumps(config))

    node.hosts.write_text(THEIRS)

    node.until(lambda: "MachineConfig" in node.store.status().problems.get("file", ""))
    assert node.text() == THEIRS


def test_a_rival_gets_five_repairs_and_then_one_for_each_pause(node, capfd):
    node.run()
    node.start(pause=1.5)
    own = "# This file is managed by Chef, using the hostsfile cookbook.\n" + LOCALHOST

    times = []
    for number in range(1, 7):
        rename_in(node.hosts, own)
        node.until_repairs(number)
        times.append(node.store.status().last_repair_at)

    assert times[5] - times[4] >= 1.49
    assert node.store.status().other_writer.startswith("It replaces the file. Perhaps the block may not last: Chef")
    node.until(lambda: not node.store.status().other_writer)
    assert capfd.readouterr().err.count("one repair a minute") == 1


@pytest.mark.parametrize(
    ("lifetimes", "active"), [([0.9] * 5, True), ([0.1] * 4, False), ([0.1] * 4 + [1] + [0.1] * 4, False)]
)
def test_only_five_short_lived_repairs_in_a_row_are_a_fight(lifetimes, active):
    backoff = Backoff()
    for number, lifetime in enumerate(lifetimes):
        backoff.repaired(10 * number)
        backoff.found_damaged(10 * number + lifetime)
        backoff.found_damaged(10 * number + lifetime)

    assert [backoff.allows(10 * number + later) for later in (59, 60)] == [not active, True]


def test_metrics_follow_the_setting(node):
    folder = node.root / "textfile"
    node.run(guard_metrics=str(folder))
    node.start()
    node.hosts.write_text(THEIRS)

    node.until(lambda: "\nkubehosts_guard_repairs_total 1\n" in (folder / "kubehosts_guard.prom").read_text())
    node.run(guard_metrics="")
    node.until(lambda: not list(folder.iterdir()))
