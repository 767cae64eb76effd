"""How hosts_block writes, beside real processes."""

import contextlib
import fcntl
import json
import os
import subprocess
import sys

import pytest

from tests.support.hosts_files import BASE, hosts_block, litter, marked, put, start_hosts_block
from tools import run_module

pytestmark = pytest.mark.every_core

N1 = "10.0.0.1 n1\n"
WRITTEN = BASE + marked(N1.encode())


@pytest.fixture
def hosts(tmp_path):
    return put(tmp_path / "etc/hosts")


def test_inode_links_and_mode_survive_and_mtime_moves(hosts, tmp_path):
    hosts.chmod(0o640)
    os.utime(hosts, (1, 1))
    (tmp_path / "hard").hardlink_to(hosts)
    (tmp_path / "soft").symlink_to(hosts)
    before = hosts.stat()
    assert hosts_block(tmp_path / "soft", block=N1)["write_method"] == "exchange"
    after = hosts.stat()
    assert (after.st_ino, after.st_mode) == (before.st_ino, before.st_mode)
    assert after.st_mtime > before.st_mtime
    assert (tmp_path / "soft").is_symlink()
    assert (tmp_path / "hard").read_bytes() == WRITTEN


def test_lock_held_by_another_program_times_out(hosts):
    with hosts.with_name(".hosts.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        result = hosts_block(hosts, block=N1, lock_timeout=0.1, backup=True)
    assert ".hosts.lock after 0.1 s" in result["msg"]
    assert (hosts.read_bytes(), litter(hosts)) == (BASE, [])


def test_idle_reader_forces_the_fallback_and_sees_the_change(hosts):
    with hosts.open("rb") as reader:
        result = hosts_block(hosts, block=N1)
        assert reader.read() == WRITTEN
    assert result["write_method"] == "exchange_unleased"
    assert "holds it open" in result["warnings"][0]


@pytest.mark.parametrize("written", [0, 20, 25])
def test_half_written_file_is_not_taken_for_the_truth(hosts, written):
    with hosts.open("wb", buffering=0) as rival:
        rival.write(BASE[:written])
        result = hosts_block(hosts, block=N1, lock_timeout=0.1)
    assert "still writing" in result["msg"]
    assert hosts.read_bytes() == BASE[:written]


def test_slow_writer_is_waited_for(hosts):
    with hosts.open("wb") as rival:
        module = start_hosts_block(hosts, block=N1)
        with contextlib.suppress(subprocess.TimeoutExpired):
            module.wait(1)
        rival.write(BASE)
    assert run_module.finish(module)["write_method"] == "exchange"
    assert hosts.read_bytes() == WRITTEN


def test_run_without_changes_puts_a_parked_original_back(hosts):
    inode = hosts.stat().st_ino
    put(hosts, b"127.0.0.1 loc").rename(hosts.with_name(f".hosts.kubehosts-new.{inode}"))
    put(hosts, WRITTEN + b"10.0.0.2 added-since\n")
    assert not hosts_block(hosts, block=N1, check=True)["changed"]
    assert hosts_block(hosts, block=N1)["msg"] == "Interrupted write repaired"
    assert (hosts.stat().st_ino, litter(hosts)) == (inode, [])
    assert hosts.read_bytes() == WRITTEN + b"10.0.0.2 added-since\n"


@pytest.mark.parametrize(
    ("found", "expected"),
    [(WRITTEN[: len(BASE) + 35], WRITTEN), (BASE + b"10.0.0.2 theirs\n", BASE + b"10.0.0.2 theirs\n")],
)
def test_journal_finishes_a_torn_overwrite_and_nothing_else(hosts, found, expected):
    put(hosts, found)
    put(hosts.with_name(".hosts.kubehosts-new.journal"), b"%d %d\n" % (len(BASE), len(WRITTEN)) + BASE + WRITTEN)
    hosts_block(hosts, state="absent", marker="# {mark} another")
    assert (hosts.read_bytes(), litter(hosts)) == (expected, [])


def test_seeded_slice_of_the_stress_run(tmp_path):
    report = tmp_path / "report.json"
    command = [sys.executable, "-m", "tools.stress", "--scale=0.01", "--view=descriptor", f"--json={report}"]
    done = subprocess.run(command, cwd=run_module.COLLECTIONS.parent, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    results = json.loads(report.read_text())
    assert results["SIGKILL"]["hosts_block"]["kills"] > 0
    # The trials can find a fault where there is one.
    assert results["rival: rename"]["blockinfile"]["their update lost"] > 0
    assert results["readers"]["blockinfile"]["mount left stale"] == 1
