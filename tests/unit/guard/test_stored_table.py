"""The table in the cluster: how a run stores it, and what a guard believes of it."""

import base64
import gzip
import json
import random
import types

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard import cluster_table, table_store
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.account import Objects
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.applying import reconcile
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.cluster_table import PATH, StoredTable
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.state import Following, GuardedBlock
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.table_store import remove_table, store_table
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.table import Revision, Table, Wants

from tests.support.following import SIX, table


def runs_part(fields):
    return json.loads(gzip.decompress(base64.b64decode(fields["binaryData"]["table.json.gz"])))


def with_part(fields, **changes):
    text = base64.b64encode(gzip.compress(json.dumps({**runs_part(fields), **changes}).encode())).decode()
    return {**fields, "binaryData": {**fields["binaryData"], "table.json.gz": text}}


def test_no_object_gives_a_line_that_a_run_would_not_write():
    hostile = [
        *("127.0.0.1", "127.9.9.9", "::1", "0:0:0:0:0:0:0:1", "::ffff:127.0.0.1", "0.0.0.0", "::", "0177.0.0.1"),
        *("localhost", "LOCALHOST", "a.localhost", "ip6-loopback", "localhost.", "x\n127.0.0.1 y", "x\ry", "x\0y"),
        *("# END kubehosts cluster nodes", "{{ x }}", "$x", "\ud800", "x" * 600, "", "10.0.0.9", "fine"),
    ]
    chance, accepted = random.Random(1), 0
    for _ in range(3000):
        one, other = chance.choice(hostile), chance.choice(hostile)
        line = chance.choice([f"{one} {other}\n", f"10.0.0.9 {one}\n", f"{one} fine\n", f"10.0.0.9 fine {one}\n"])
        junk = chance.choice([None, 1, -1, 1e999, [], {}, [[]], [{}], [None], [one], True, line])
        fields = StoredTable(Table(SIX, followed=line * chance.choice([0, 0, 1])), Revision(1, 1)).fields()
        change = chance.choice(
            [
                {"rows": {"text": SIX + line}},
                {"rows": {"text": SIX + line}, "service_rows": {"text": line}, "extra": chance.choice([line, ""])},
                {"kept": line},
                {"load_balancer": line},
                {chance.choice(list(runs_part(fields))): junk},
            ]
        )
        try:
            stored = cluster_table.read(with_part(fields, **change))
        except Error:
            continue
        accepted += 1
        for wants in (Wants(), Wants(hosts=False)):
            block = reconcile(GuardedBlock(lines=SIX, following=Following(wants=wants)), stored, None).block
            added = set((block.lines + block.followed).splitlines()) - set(SIX.splitlines())
            assert added <= {"10.0.0.9 fine", "10.0.0.9 fine fine"}, (change, line)
            assert block.encoded()
    assert accepted > 100


def test_a_part_that_expands_beyond_the_limit_is_damaged():
    with pytest.raises(Error, match="larger than 8 MiB"):
        cluster_table.read(with_part(StoredTable(Table(SIX)).fields(), padding=" " * (9 << 20)))


def test_a_loopback_row_is_not_stored(cluster):
    cluster.store(table(1) + "127.0.0.1 local-cache\n" + table(2))

    assert cluster.stored().table.hosts == table(1, 2)


def test_a_guard_follows_and_extends_a_table_with_keys_that_it_does_not_know(cluster):
    node = cluster.add(control_plane=True, follow_nodes=["worker-*"])
    later = StoredTable(Table(SIX + table(7), patterns=["worker-*"]), Revision(5, 5), release="99.0.0")
    cluster.api.put(PATH, with_part(later.fields(), of_a_later_release=[1]))

    cluster.join("worker-1", "10.0.1.1")

    node.until(lambda: cluster.stored().table.followed)
    cluster.until_all_have(SIX + table(7), "10.0.1.1 worker-1\n")
    assert runs_part(cluster.api.objects[PATH])["of_a_later_release"] == [1]


@pytest.mark.parametrize(
    "later",
    [
        StoredTable(Table(SIX), Revision(5, 5), release="99.0.0").fields(),
        {"data": {"format_version": "2"}},
    ],
)
def test_a_run_does_not_replace_the_table_of_a_later_release(cluster, later):
    cluster.api.put(PATH, later)

    with pytest.raises(Error) as refusal:
        cluster.store(SIX + table(7))

    assert (refusal.value.kind, cluster.api.writes(PATH)) == ("later_release", 1)


def test_of_two_runs_that_saw_the_same_table_only_the_first_stores(cluster):
    cluster.store(SIX)
    slower = cluster.request(SIX + table(8))
    cluster.store(SIX + table(7))

    with pytest.raises(Error) as refusal:
        store_table(Objects(cluster.admin), slower)

    assert (refusal.value.kind, cluster.stored().table.hosts) == ("overtaken", SIX + table(7))


def test_no_clock_orders_the_revisions(cluster, monkeypatch):
    numbers = []
    for host, clock in ((7, 10_000), (8, 17_200), (9, 10_001)):
        monkeypatch.setattr(table_store, "time", types.SimpleNamespace(time=lambda now=clock: now))
        numbers.append(cluster.store(SIX + table(host)).revision.number)

    assert numbers == sorted(set(numbers))


def test_a_dry_run_writes_nothing_and_removal_leaves_nothing(cluster):
    cluster.patterns = ["worker-*"]

    dry = store_table(Objects(cluster.admin, check_mode=True), cluster.request(SIX))

    assert (dry.changed, dry.drift) == (True, "the ConfigMap kubehosts/kubehosts-table is missing")
    assert cluster.api.objects == {}
    cluster.store(SIX, coredns=True)
    remove_table(Objects(cluster.admin))
    assert cluster.api.objects == {}


def test_a_table_that_would_cost_a_node_too_many_lines_still_gives_it_the_new_ones():
    block = GuardedBlock(lines=SIX, following=Following(Revision(1, 1)))
    stored = StoredTable(Table(table(1, 2, 7)), Revision(5, 5))

    result = reconcile(block, stored, None)

    assert sorted(result.block.lines.splitlines()) == (SIX + table(7)).splitlines()
    assert (result.block.following.revision.number, "would drop or re-address 4" in result.problem) == (1, True)
    assert reconcile(result.block, stored, None) == result._replace(problem=result.problem.replace("the 6", "the 7"))
