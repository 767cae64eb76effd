"""The role's node module, on scratch files."""

import json
import os

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.records import pack
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.conflicts import Conflict
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.hold import Hold
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.syntax import mapping_digest

from tests.support.hosts_files import (
    BASE,
    etchosts_node,
    kinds,
    kubespray_block,
    put,
    role_block,
    unpacked,
)

pytestmark = pytest.mark.every_core

TABLE = "10.0.0.1 n1\n10.0.0.2 n2\n"
NINE = "".join(f"10.0.0.{number} n{number}\n" for number in range(1, 10))


@pytest.fixture
def hosts(tmp_path):
    return put(tmp_path / "hosts")


def test_install_repeat_and_uninstall(hosts):
    table = TABLE + "192.0.2.80 wiki\n"
    first = etchosts_node(hosts, table, wants={"extra": "10.0.0.3 lb\n"})
    assert hosts.read_bytes() == BASE + role_block(table.encode() + b"10.0.0.3 lb\n")
    added = [["lb", "10.0.0.3"], ["n1", "10.0.0.1"], ["n2", "10.0.0.2"], ["wiki", "192.0.2.80"]]
    assert unpacked(first["changes"]) == {"added": added, "removed": []}

    again = etchosts_node(hosts, table, wants={"extra": "10.0.0.3 lb\n"})
    assert (again["changed"], again["findings"], again["changes"]) == (False, [], "")
    assert pack(table) not in json.dumps(again)

    assert unpacked(etchosts_node(hosts, "", present=False)["unresolved"]) == ["lb", "n1", "n2"]
    assert hosts.read_bytes() == BASE


def test_check_mode_gives_the_digest_of_what_would_be(hosts):
    result = etchosts_node(hosts, TABLE, check=True, diff=True)
    assert result["digest"] == mapping_digest(BASE + TABLE.encode())
    assert result["diff"][0]["after"] == (BASE + role_block(TABLE.encode())).decode()
    assert (hosts.read_bytes(), os.listdir(hosts.parent)) == (BASE, ["hosts"])


def test_kubespray_block_is_adopted_and_its_held_lines_stay(hosts):
    put(hosts, BASE + kubespray_block(b"10.0.0.9 n1 stale\n10.0.0.2 n2\n10.0.0.8 cache\n"))
    result = etchosts_node(hosts, "10.0.0.1 n1\n", hold=Hold(["n2", "n3"]))
    assert hosts.read_bytes() == BASE + role_block(TABLE.encode()) + b"10.0.0.8 cache\n"
    assert kinds(result) == ["adopted_dropped", "adopted_kept"]
    assert result["witness"]["lines"] == "10.0.0.2 n2\n"
    assert unpacked(result["changes"])["removed"] == [["n1", "10.0.0.9"], ["stale", "10.0.0.9"]]


def test_damaged_file_is_mended_and_reported(hosts):
    put(hosts, b"# END kubehosts cluster nodes\n127.0.1.1 n1\n127.0.1.1 n2\n").chmod(0o600)
    result = etchosts_node(hosts, TABLE, own_names=["n1"])
    assert kinds(result) == ["file_mode", "localhost_missing", "loopback_name", "stray_marker"]
    assert [str(Conflict(**one)) for one in result["conflicts"]] == ["line 3 maps n2 to 127.0.1.1, not 10.0.0.2"]
    assert hosts.read_bytes() == b"127.0.0.1 localhost\n127.0.1.1 n1\n127.0.1.1 n2\n" + role_block(TABLE.encode())
    assert hosts.stat().st_mode & 0o777 == 0o600


def test_conflict_fails_a_run_but_not_an_audit(hosts):
    put(hosts, BASE + b"10.9.9.9 n1\n")
    assert etchosts_node(hosts, TABLE, on_conflict="fail")["kind"] == "conflict"
    for policy in ("fail", "remove"):
        assert len(etchosts_node(hosts, TABLE, on_conflict=policy, stage="verify")["conflicts"]) == 1
    assert hosts.read_bytes() == BASE + b"10.9.9.9 n1\n"
    assert etchosts_node(hosts, TABLE, on_conflict="remove")["conflicts"][0]["removed"]
    assert hosts.read_bytes() == BASE + role_block(TABLE.encode())


def test_loss_guard_and_its_exceptions(hosts):
    put(hosts, BASE + role_block(NINE.encode()))
    refused = etchosts_node(hosts, TABLE)
    assert refused["kind"] == "loss_guard"
    assert "n9 (10.0.0.9 -> removed). If that is intended, confirm with -e etchosts_max_loss=100%" in refused["msg"]
    assert len(unpacked(etchosts_node(hosts, TABLE, stage="verify")["changes"])["removed"]) == 7
    assert hosts.read_bytes() == BASE + role_block(NINE.encode())
    assert etchosts_node(hosts, TABLE, exempt_from_max_loss=["n3", "n4", "n5", "10.0.0.6"])["changed"]


def test_run_without_changes_still_cleans_up(hosts):
    put(hosts, BASE + role_block(TABLE.encode()))
    leftover = put(hosts.with_name(".hosts.kubehosts-new.1"), b"127.0")
    assert not etchosts_node(hosts, TABLE)["changed"]
    assert not leftover.exists()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"127.0.0.1 localhost\n127.0.1.1 n1\n", b"127.0.0.1 localhost\n"),
        (b"127.0.0.1 n1 localhost\n::1 N1 localhost\n", b"127.0.0.1 localhost\n::1 localhost\n"),
    ],
)
def test_the_own_name_leaves_loopback_if_asked_to(hosts, before, after):
    put(hosts, before)
    options = {"own_names": ["n1"], "on_own_loopback": "remove"}

    assert kinds(etchosts_node(hosts, TABLE, stage="verify", **options)) == ["conflict"]
    assert kinds(etchosts_node(hosts, TABLE, **options)) == ["conflict_removed"]
    assert hosts.read_bytes() == after + role_block(TABLE.encode())
    assert kinds(etchosts_node(hosts, TABLE, **options)) == []


@pytest.mark.parametrize(
    ("above", "below", "found"),
    [
        (b"10.0.0.1 oldname\n", b"", ["line 3 makes a reverse lookup of 10.0.0.1 give 'oldname', not 'n1'"]),
        (b"10.0.0.1 n1\n10.0.0.1 oldname\n", b"", []),
        (b"", b"10.0.0.1 oldname\n", []),
    ],
)
def test_an_old_name_that_a_reverse_lookup_would_find_is_reported(hosts, above, below, found):
    put(hosts, BASE + above + role_block(TABLE.encode()) + below)
    for stage in ("write", "verify"):
        assert [finding["detail"] for finding in etchosts_node(hosts, TABLE, stage=stage)["findings"]] == found
