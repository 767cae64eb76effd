"""The write protocol, with another writer acting at each of its steps in turn."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._safefile import lease as _lease
from ansible_collections.kubehosts.cluster.plugins.module_utils._safefile import transaction, writer
from ansible_collections.kubehosts.cluster.plugins.module_utils._safefile.disk import rewrite_in_place
from ansible_collections.kubehosts.cluster.plugins.module_utils._safefile.rewrite import Rewrite, read
from ansible_collections.kubehosts.cluster.plugins.module_utils._safefile.update import update

from tests.support.hosts_files import BASE, litter, put

OURS = b"10.0.0.1 ours\n"
THEIRS = b"10.0.0.2 theirs\n"
JOB = Rewrite(lambda data: data if OURS in data else data + OURS, b"ours", timeout=2)


@pytest.fixture
def hosts(tmp_path, monkeypatch):
    monkeypatch.setattr(transaction, "SETTLE_SECONDS", 0)
    return put(tmp_path / "hosts")


@pytest.fixture
def before(monkeypatch):
    """Run an action once, just before the real function is first called."""

    def arrange(owner, name, action):
        real = getattr(owner, name)

        def first_call(*arguments):
            monkeypatch.setattr(owner, name, real)
            action()
            return real(*arguments)

        monkeypatch.setattr(owner, name, first_call)

    return arrange


def overwrite(path):
    path.write_bytes(BASE + THEIRS)


def append(path):
    with path.open("ab") as stream:
        stream.write(THEIRS)


def rename(path):
    put(path.with_name("draft"), BASE + THEIRS).rename(path)


def lines(path):
    return sorted(path.read_bytes().splitlines())


EVERY_LINE = sorted((BASE + OURS + THEIRS).splitlines())


@pytest.mark.parametrize("rival", [overwrite, append, rename])
def test_update_between_the_exchanges_is_carried_into_the_original(hosts, before, rival):
    inode = hosts.stat().st_ino
    before(writer, "overwrite", lambda: rival(hosts))
    update(str(hosts), JOB)
    assert (lines(hosts), hosts.stat().st_ino, litter(hosts)) == (EVERY_LINE, inode, [])


def test_rename_just_before_the_first_exchange_is_not_undone(hosts, before):
    before(writer, "exchange", lambda: rename(hosts))
    update(str(hosts), JOB)
    assert (lines(hosts), litter(hosts)) == (EVERY_LINE, [])


def test_path_deleted_between_the_exchanges_comes_back(hosts, before):
    before(writer, "overwrite", hosts.unlink)
    update(str(hosts), JOB)
    assert (hosts.read_bytes(), litter(hosts)) == (BASE + OURS, [])


def test_writer_that_reaches_the_stand_in_after_it_is_gone_is_rescued(hosts, before, tmp_path):
    # A process that has looked up the path, and is put off before its open() completes.
    pinned = []
    before(writer, "overwrite", lambda: pinned.append(os.open(hosts, os.O_PATH)))
    before(transaction.time, "sleep", lambda: append(tmp_path / f"/proc/self/fd/{pinned[0]}"))
    update(str(hosts), JOB)
    os.close(pinned[0])
    assert lines(hosts) == EVERY_LINE


def test_writer_that_holds_the_stand_in_past_the_handover_is_waited_for(hosts, before):
    def dawdle():
        stream = hosts.open("ab")
        threading.Timer(1.5, lambda: (stream.write(THEIRS), stream.close())).start()

    before(writer, "overwrite", dawdle)
    update(str(hosts), JOB._replace(timeout=30))
    assert lines(hosts) == EVERY_LINE


def test_stale_buffer_written_over_our_change_gets_it_back(hosts, before):
    before(transaction.time, "sleep", lambda: overwrite(hosts))
    outcome = update(str(hosts), JOB)
    assert (lines(hosts), outcome.before) == (EVERY_LINE, BASE)


def test_later_run_on_the_same_block_has_the_last_word(hosts, before):
    before(transaction.time, "sleep", lambda: update(str(hosts), Rewrite(lambda _data: BASE, b"ours")))
    update(str(hosts), JOB)
    assert hosts.read_bytes() == BASE


def test_writer_that_always_undoes_the_change_is_an_error(hosts, monkeypatch):
    monkeypatch.setattr(transaction.time, "sleep", lambda _seconds: overwrite(hosts))
    with pytest.raises(Error, match="keeps undoing"):
        update(str(hosts), JOB)


def test_late_update_is_added_to_a_file_that_has_moved_on():
    assert transaction.merge(BASE, BASE + THEIRS, BASE + OURS) == BASE + OURS + THEIRS


@pytest.mark.parametrize("content", [b"short\n", BASE, BASE * 500])
def test_rewrite_in_place_says_whether_it_changed_and_lets_go_of_the_lease(hosts, content):
    with hosts.open("r+b") as stream:
        assert rewrite_in_place(stream.fileno(), lambda _old: content) is (content != BASE)
        os.close(os.open(hosts, os.O_RDONLY | os.O_NONBLOCK))
    assert hosts.read_bytes() == content


def test_a_run_that_waits_to_read_does_not_keep_the_writing_run_from_its_lease(hosts, before):
    waiting = threading.Event()
    before(_lease, "pause", waiting.set)
    with ThreadPoolExecutor(1) as pool:
        with hosts.open("r+b") as writing:
            other_run = pool.submit(read, str(hosts), 30)
            waiting.wait()
            assert _lease.take_lease(writing.fileno(), _lease.WRITE, 2)
        assert other_run.result() == BASE
