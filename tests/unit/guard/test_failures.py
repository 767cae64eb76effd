"""What the guard does when lines are destroyed, when a disk is full, and when a file is huge."""

import errno
import os
import threading
import tracemalloc
from pathlib import Path

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.daemon import keeper, pods
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.daemon.reporting import render_metrics
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.state import Status
from ansible_collections.kubehosts.cluster.plugins.module_utils._system import proc

LOCALHOST = "127.0.0.1 localhost\n"


@pytest.fixture
def full(monkeypatch):
    """The folders in which no new file gets a block."""
    folders, real = [], os.pwrite

    def pwrite(fd, data, offset):
        if not os.fstat(fd).st_size and Path(os.readlink(f"/proc/self/fd/{fd}")).parent in folders:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(fd, data, offset)

    monkeypatch.setattr(os, "pwrite", pwrite)
    return folders


def stored(node):
    # The guard may delete a copy between the listing and the read.
    return b"".join(node.store.read(name) or b"" for name in node.store.names("hosts*~")).decode()


def overwrite(node, text):
    node.hosts.write_text(text)
    node.until(lambda: node.text() == text + node.block)


@pytest.mark.parametrize("restarts", [False, True])
def test_destroyed_lines_outlast_a_full_disk(node, full, restarts):
    node.run()
    node.start()
    full.append(Path(node.store.folder))

    overwrite(node, LOCALHOST + "# theirs\n")

    if restarts:
        node.stop()
    full.clear()
    node.start() if restarts else node.hosts.touch()
    node.until_settled()
    assert "192.0.2.9 wiki\n" in stored(node)
    assert '"192.0.2.9 wiki"' in node.audit()["guard_saw_loss"]


def test_a_line_that_came_and_went_while_the_disk_was_full_is_saved_once_there_is_room(node, full):
    node.run()
    node.start()
    full.append(Path(node.store.folder))

    for name in ("first", "second", "third"):
        overwrite(node, f"{LOCALHOST}192.0.2.7 {name}\n")
        node.until(lambda: node.store.status().file_right)

    full.clear()
    node.hosts.touch()
    node.until_settled()
    assert [f' {name}"' in node.audit()["guard_saw_loss"] for name in ("wiki", "first", "second")] == [True] * 3


def test_a_destroyed_entry_stays_until_a_run_has_reported_it(node):
    node.run()
    node.start(pause=0)

    for number in range(10):
        overwrite(node, f"{LOCALHOST}# written {number} times\n" + f"192.0.2.7 host{number}\n" * (number in (1, 2)))
        node.until_settled()

    node.until(lambda: len(list(Path(node.store.folder).glob("hosts*~"))) == 6)
    assert "192.0.2.9 wiki\n" in stored(node)
    said = node.audit(acknowledge=True)["guard_saw_loss"]
    assert 'destroyed: "192.0.2.9 wiki", "192.0.2.7 host1", "192.0.2.7 host2". They are in' in said
    assert "192.0.2.7 host2\n" in Path(said.rpartition(" ")[2]).read_text()
    overwrite(node, LOCALHOST + "# once more\n")
    node.until(lambda: "wiki" not in stored(node))
    assert "guard_saw_loss" not in node.audit()


@pytest.mark.parametrize("metrics_too", [False, True])
def test_status_and_metrics_tell_of_a_full_disk(node, full, metrics_too):
    folder = node.root / "textfile"
    node.run(guard_metrics=str(folder))
    node.start()
    full += [Path(node.store.folder), node.hosts.parent, *[folder] * metrics_too]

    node.hosts.write_text(LOCALHOST)

    metrics = folder / "kubehosts_guard.prom"
    node.until(lambda: "\nkubehosts_guard_file_right 0\n" in metrics.read_text())
    node.until(lambda: 'part="storage"' in metrics.read_text())
    found = node.audit()
    assert [
        "No space left" in text for text in (metrics.read_text(), found["guard_refusing"], found["guard_failing"])
    ] == [True] * 3
    full.clear()
    node.until(lambda: "\nkubehosts_guard_problems 0\n" in metrics.read_text())


def test_a_cause_stays_one_label_of_one_line():
    text = render_metrics(Status(problems={"file": 'a "b" \\'}), 0)

    assert text.endswith(b'kubehosts_guard_problem{part="file",cause="a \\"b\\" \\\\"} 1\n')


def test_root_without_the_capability_is_not_told_to_be_root(monkeypatch):
    def refuse(_path):
        raise PermissionError

    monkeypatch.setattr(proc.os, "readlink", refuse)
    monkeypatch.setattr(proc.os, "geteuid", lambda: 0)
    monkeypatch.setattr(proc, "read_proc", lambda *_: b"CapEff:\t000000001000000b\n")

    with pytest.raises(Error, match="lacks the capability CAP_SYS_PTRACE"):
        proc.namespace_of(1, "net")


def test_a_failed_refresh_is_a_problem_until_the_retry_works(monkeypatch):
    monkeypatch.setattr(pods, "SOONEST", 0.01)
    monkeypatch.setattr(pods, "_AGAIN_AFTER", ())
    outcomes, seen, done = [Error("Not allowed"), Error("Not allowed"), None], [], threading.Event()

    def refresh(_self, _right):
        if error := outcomes.pop(0):
            raise error
        refresher.offer(None)
        return ""

    monkeypatch.setattr(pods.PodRefresher, "_refresh", refresh)
    refresher = pods.PodRefresher(
        lambda: seen.append("Not allowed" in refresher.problem.text) or outcomes or done.set()
    )
    threading.Thread(target=refresher.run, daemon=True).start()

    refresher.offer(keeper.RightFile([], b"content"))

    assert (done.wait(30), seen) == (True, [True, True, False])


def test_a_repair_takes_a_few_times_the_files_size(node):
    many = "".join(f"0.0.0.0 ad{number}.example.test\n" for number in range(300_000))
    node.hosts.write_text(LOCALHOST + "192.0.2.9 wiki\n" + many)
    node.run()
    node.start()
    damaged = (LOCALHOST + many).encode()
    tracemalloc.start()
    try:
        node.hosts.write_bytes(damaged)
        node.until_repairs(1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert peak < 7 * len(damaged)


def test_a_file_beyond_the_limit_is_not_read(node):
    node.run()
    node.start()

    os.truncate(node.hosts, keeper.LARGEST_FILE + 1)

    node.until(lambda: "larger than the guard's limit of 48 MiB" in node.audit().get("guard_refusing", ""))
