"""What release 2.0 stored, which is in format2/, and what a later release may have stored."""

import json
import shutil
from pathlib import Path

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.release import RELEASE
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard import cluster_table
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.applying import reconcile
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.state import STATE, Settings
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.table import Revision, Table, Wants

from tests.support.following import SIX, table
from tests.support.scratch_cluster import REPO

FORMAT_2 = Path(__file__).with_name("format2")
NUMBER = 1798751177857
SERVICE, OWN, WORKER = "10.96.0.5 registry.test\n", "192.0.2.1 mine\n", "10.0.1.1 worker-1\n"


def old_table():
    return json.loads((FORMAT_2 / "table.json").read_text())


def test_the_table_of_release_2_opens_whole():
    stored = cluster_table.read(old_table())

    assert stored.table == Table(SIX, SERVICE, followed=WORKER, patterns=["worker-*"])
    assert (stored.revision, stored.nodes_version) == (Revision(NUMBER, NUMBER, 1), 11)
    assert (stored.removed, stored.exempt_from_max_loss) == (table(7), ["n7"])


def test_the_state_and_status_of_release_2_open_whole_and_its_table_changes_no_line(node):
    shutil.copytree(FORMAT_2, node.store.folder, dirs_exist_ok=True)

    block, status = node.store.states().blocks[STATE], node.store.status()

    assert (block.lines, block.followed) == (SIX + SERVICE + OWN, WORKER)
    assert block.settings == Settings(follow_nodes=("worker-*",), follow_cluster=True)
    assert block.following[:4] == (Revision(NUMBER, NUMBER, 1), "50%", Wants(extra=OWN), ["worker-*"])
    assert (block.own_names, block.on_conflict, block.watches_nodes) == (["n1"], "remove", True)
    assert (status.revision, status.followed_revision, status.watches_table) == (NUMBER, 1, True)
    stored = cluster_table.read(old_table())
    later = stored._replace(revision=Revision(NUMBER + 1, NUMBER + 1))
    assert [reconcile(block, one, None).block.had() for one in (stored, later)] == [block.had()] * 2


def test_a_run_goes_on_from_the_table_of_release_2(cluster):
    cluster.patterns = ["worker-*"]
    cluster.api.put(cluster_table.PATH, old_table())

    cluster.store(SIX + table(8))

    stored = cluster.stored()
    assert (stored.revision.number > NUMBER, stored.table.followed) == (True, WORKER)
    assert stored.removed == table(7) + SERVICE


def test_a_run_does_not_touch_a_node_whose_guard_is_of_a_later_release(node):
    node.run()
    later_release = node.store.states().blocks[STATE]._replace(release="99.0.0").encoded()
    before = node.text()

    for state in (later_release, json.dumps({"format": 99}).encode()):
        node.store.write(STATE, state)
        with pytest.raises(Error) as refusal:
            node.run(SIX)
        assert (refusal.value.kind, node.text(), node.store.read(STATE)) == ("later_release", before, state)


def test_the_release_that_nodes_are_told_is_the_collections():
    assert f"\nversion: {RELEASE}\n" in (REPO / "galaxy.yml").read_text()
