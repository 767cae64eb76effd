"""What hosts_block writes, through the real module."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.hosts_files import BASE, BEGIN, END, hosts_block, kubespray_block, litter, marked, put
from tests.support.scratch_cluster import REMOTE_TMP
from tools import run_module

pytestmark = pytest.mark.every_core

N1 = "10.0.0.1 n1\n"
TIGHT_UMASK = ["sh", "-c", 'umask 077; exec "$@"', "-"]


@pytest.fixture
def hosts(tmp_path):
    return put(tmp_path / "etc/hosts")


@pytest.mark.smoke
def test_add_repeat_change_and_remove(hosts):
    first = hosts_block(hosts, entries=[{"address": "10.0.0.1", "names": ["N1.lab", "n1"]}])
    assert hosts.read_bytes() == BASE + marked(b"10.0.0.1 n1.lab n1\n")
    assert (first["changed"], first["write_method"], first["warnings"]) == (True, "exchange", [])

    stamp = hosts.stat().st_ctime_ns
    again = hosts_block(hosts, block="10.0.0.1\tn1.lab   n1")
    assert (again["changed"], again["added"], hosts.stat().st_ctime_ns) == (False, [], stamp)

    moved = hosts_block(hosts, block="10.0.0.1 n1.lab\n10.0.0.2 n1")
    assert moved["added"] == [{"name": "n1", "address": "10.0.0.2"}]
    assert moved["removed"] == [{"name": "n1", "address": "10.0.0.1"}]

    assert hosts_block(hosts, state="absent")["msg"] == "Block removed"
    assert (hosts.read_bytes(), litter(hosts)) == (BASE, [])


@pytest.mark.parametrize(
    ("before", "options"),
    [
        (BASE[:-1], {"content": "# note\n10.0.0.1\tN1  # why\n\n", "unsafe_writes": True}),
        (BASE, {"block": N1, "insertbefore": "BOF", "append_newline": True, "prepend_newline": True}),
        (BASE * 2, {"block": N1, "insertafter": "localhost$", "prepend_newline": True, "mode": "0640"}),
        (BASE * 2, {"block": N1, "insertbefore": "(?m)^192.*\\n127"}),
        (BASE * 2, {"block": N1, "insertafter": "(?m)theirs\\n"}),
        (BASE, {"block": N1, "insertbefore": "nowhere", "marker": "## {mark}", "marker_begin": "<", "marker_end": ">"}),
        (marked(b"10.0.0.9 old\n") + BASE, {"block": N1, "insertafter": "wiki", "append_newline": True}),
        (marked(b"10.0.0.9 old\n") + BASE, {"block": ""}),
    ],
)
def test_same_file_as_blockinfile(tmp_path, before, options):
    paths = {module: put(tmp_path / module, before) for module in ("hosts_block", "blockinfile")}
    runs = [run_module.start(module, {"dest": str(path), **options}) for module, path in paths.items()]
    ours, theirs = map(run_module.finish, runs)
    assert (ours["changed"], ours["msg"]) == (theirs["changed"], theirs["msg"])
    assert len({(path.read_bytes(), path.stat().st_mode) for path in paths.values()}) == 1


def test_check_mode_shows_the_diff_and_creates_nothing(hosts):
    put(hosts, BASE + b"# caf\xe9\n")
    result = hosts_block(hosts, block=N1, check=True, diff=True, backup=True, mode="0600")
    assert result["changed"]
    assert result["diff"][0]["after"] == result["diff"][0]["before"] + marked(N1.encode()).decode()
    assert hosts_block(hosts.parent / "new/hosts", block=N1, check=True)["changed"]
    assert (os.listdir(hosts.parent), hosts.stat().st_mode & 0o777) == (["hosts"], 0o644)


def test_missing_file_is_created_readable_and_only_on_request(tmp_path):
    path = tmp_path / "new/hosts"
    assert not hosts_block(path, state="absent")["changed"]
    assert "does not exist" in hosts_block(path, block=N1, create=False)["msg"]
    assert not path.parent.exists()
    assert hosts_block(path, TIGHT_UMASK, block=N1)["write_method"] == "create"
    assert path.read_bytes() == b"127.0.0.1 localhost\n" + marked(N1.encode())
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777, litter(path)) == (0o644, 0o755, [])


def test_bad_values_are_refused_together(hosts):
    result = hosts_block(hosts, block="10.0.0.010 a\n10.0.0.2 {{b}}\n")
    assert result["failed"]
    assert "line 1: '10.0.0.010' is not an IP address (leading zero)" in result["msg"]
    assert "line 2: '{{b}}' is not a host name" in result["msg"]
    assert (hosts.read_bytes(), os.listdir(hosts.parent)) == (BASE, ["hosts"])


def test_encoding_is_for_what_we_write_only(hosts):
    put(hosts, b"# \xff\xfe\n")
    assert "cannot be written in ascii" in hosts_block(hosts, block="# \xe9", encoding="ascii")["msg"]
    hosts_block(hosts, block="# \xe9", encoding="latin-1")
    assert hosts.read_bytes() == b"# \xff\xfe\n" + marked(b"# \xe9\n")


def test_validate_sees_the_new_content_and_may_read_the_file(hosts):
    assert "failed to validate" in hosts_block(hosts, block=N1, validate="grep -q n2 %s")["msg"]
    assert hosts.read_bytes() == BASE
    assert hosts_block(hosts, block=N1, validate=f"grep -c n1 {hosts} %s")["changed"]


def test_conflict_warns_fails_or_is_removed(hosts):
    put(hosts, BASE + b"10.0.0.5 n1 other\n")
    refused = hosts_block(hosts, block=N1, on_conflict="fail")
    assert (refused["kind"], refused["conflicts"][0]["line"]) == ("conflict", 3)
    warned = hosts_block(hosts, block=N1, insertbefore="BOF")
    assert "line 6 maps n1 to 10.0.0.5, not 10.0.0.1" in warned["warnings"][0]
    removed = hosts_block(hosts, block=N1, on_conflict="remove")
    assert (removed["conflicts"][0]["removed"], removed["warnings"]) == (True, [])
    assert hosts.read_bytes() == marked(N1.encode()) + BASE + b"10.0.0.5 other\n"


def test_own_name_on_loopback_is_no_conflict_but_another_name_is(hosts):
    put(hosts, BASE + b"127.0.1.1 n1\n127.0.0.1 some-balancer\n")
    result = hosts_block(hosts, block=N1 + "10.0.0.2 some-balancer", check=True)
    assert (result["own_loopback"], [found["name"] for found in result["conflicts"]]) == (["n1"], ["some-balancer"])


def test_adoption_and_stray_markers_are_reported(hosts):
    put(hosts, END + BASE + kubespray_block(b"10.0.0.9 n1 stale\n10.0.0.8 cache\n") + BEGIN)
    result = hosts_block(hosts, block=N1, adopt=["# Ansible inventory hosts {mark}"])
    assert hosts.read_bytes() == BASE + marked(N1.encode()) + b"10.0.0.8 cache\n"
    assert result["adopted_kept"] == [{"name": "cache", "address": "10.0.0.8"}]
    assert result["adopted_dropped"] == [{"name": "stale", "address": "10.0.0.9"}]
    assert "line 8 is a BEGIN or END marker without its partner" in result["warnings"][0]


def test_loss_guard_stops_an_emptied_block_but_not_a_removal(hosts):
    put(hosts, marked(b"10.0.0.1 n1\n10.0.0.2 n2\n"))
    assert hosts_block(hosts, block="", max_loss="50%")["kind"] == "loss_guard"
    assert hosts_block(hosts, state="absent", max_loss="50%")["changed"]


def test_backups_are_bounded_and_only_ours_are_pruned(hosts):
    foreign = put(hosts.with_name("hosts.123.2020-01-01@10:00:00~"))
    older = [put(hosts.with_name(f"hosts.kubehosts-20200101T10000{n}.000000Z~")) for n in range(7)]
    backup = Path(hosts_block(hosts, block=N1, backup=True)["backup_file"])
    assert backup.read_bytes() == BASE
    assert litter(hosts) == sorted(path.name for path in [foreign, *older[3:], backup])


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_only_a_regular_file_will_do(tmp_path, make):
    make(tmp_path / "hosts")
    assert "not a regular file" in hosts_block(tmp_path / "hosts", block=N1)["msg"]


def test_file_above_the_limit_is_refused(hosts):
    os.truncate(hosts, 1 << 40)
    assert "the limit is 256 MiB" in hosts_block(hosts, block=N1)["msg"]


def test_runs_as_a_task_of_ansible(hosts):
    python = os.environ.get("KUBEHOSTS_NODE_PYTHON") or sys.executable
    command = [sys.executable, "-m", "ansible.cli.adhoc", "localhost", "-m", "kubehosts.cluster.hosts_block"]
    subprocess.run(
        [*command, "-a", f"path={hosts} block='10.0.0.1 n1'", "-e", f"ansible_python_interpreter={python}"],
        env={**os.environ, **REMOTE_TMP, "ANSIBLE_COLLECTIONS_PATH": str(run_module.COLLECTIONS)},
        input=b"",
        capture_output=True,
        check=True,
    )
    assert hosts.read_bytes() == BASE + marked(N1.encode())
