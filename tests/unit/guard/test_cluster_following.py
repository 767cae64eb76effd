"""Guards that follow the cluster's table, with runs and Nodes that race them."""

import random
import time

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard import cluster_table
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.cluster_table import PATH, StoredTable
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.syntax import entries
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.table import Revision, Table, Wants
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.client import Client

from tests.support.following import SIX, problem, table


def test_a_stored_table_reaches_the_file_and_the_template_and_what_is_the_nodes_own_stays(cluster):
    own = "127.0.0.1 lb\n192.0.2.1 mine\n"
    node = cluster.add(wants=Wants(extra=own))
    other = cluster.add(system=True)
    template = other.root / "etc/cloud/templates/hosts.debian.tmpl"
    template.parent.mkdir(parents=True)
    template.write_text("## template:jinja\n127.0.0.1 localhost\n")
    (other.root / "etc/cloud/cloud.cfg").write_text("manage_etc_hosts: true\nsystem_info:\n  distro: debian\n")

    revision = cluster.store(SIX + table(7), load_balancer="127.0.0.1 lb\n").revision
    node.until(lambda: SIX + table(7) + own in node.text() and node.store.status().revision == revision.number)
    assert cluster.store(SIX + table(7), load_balancer="127.0.0.1 lb\n")[:2] == (False, revision)
    cluster.store(SIX + table(8), load_balancer="10.0.9.2 lb\n")

    other.until(lambda: SIX + table(8) + "10.0.9.2 lb\n" in template.read_text())
    assert (SIX + table(8) + "10.0.9.2 lb\n" in other.text(), other.store.status().repairs) == (True, 0)


def numbered(text, number=10**13):
    return StoredTable(Table(text), Revision(number, number)).fields()


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda _: None, "is missing"),
        (lambda _: {}, "is empty"),
        (lambda good: {**good, "binaryData": {}}, "is damaged"),
        (lambda _: numbered(table(1, 2, 3, 4, 5), 5), "older than this node's"),
        (lambda _: numbered(SIX + "10.0.0.7 localhost\n"), "reserved"),
        (lambda _: numbered(SIX + "127.0.0.1 registry\n"), "loopback"),
        (lambda _: numbered(table(1, 2)), "would drop or re-address 4 of the 6"),
    ],
)
def test_an_object_that_cannot_be_believed_changes_nothing_and_the_next_run_mends_it(cluster, spoil, said):
    node = cluster.add(max_loss="100%")
    revision = cluster.store(SIX).revision
    node.until(lambda: node.store.status().revision == revision.number)
    before = node.text()

    cluster.api.put(PATH, spoil(cluster.stored().fields()))

    node.until(lambda: said in problem(node))
    assert (node.text(), said in node.audit()["node_behind"]) == (before, True)
    assert cluster.store(SIX + table(9)).changed
    cluster.until_all_have(SIX + table(9))


def test_a_confirmed_loss_reaches_a_node_that_was_off_for_two_runs(cluster):
    node = cluster.add()
    cluster.store(SIX)
    cluster.until_all_have(SIX)
    node.stop()

    cluster.store(table(1, 2))
    cluster.store(table(1, 2, 7))
    node.start()

    cluster.until_all_have(table(1, 2, 7))


def test_a_guard_does_not_undo_a_run_that_could_not_store_its_table(cluster):
    node = cluster.add(control_plane=True, follow_nodes=["worker-*"])
    cluster.store(SIX)
    cluster.until_all_have(SIX)

    node.run(SIX + table(7))
    cluster.join("worker-1", "10.0.1.1")

    cluster.until_all_have(SIX + table(7), "10.0.1.1 worker-1\n")
    cluster.store(SIX + table(8))
    cluster.until_all_have(SIX + table(8), "10.0.1.1 worker-1\n")


def test_three_control_planes_agree_on_the_followed_nodes_while_runs_store_and_then_fall_quiet(cluster):
    for _ in range(3):
        cluster.add(control_plane=True, follow_nodes=["worker-*"])
    worker = cluster.add()
    cluster.store(SIX)
    chance, text = random.Random(1), SIX

    for number in range(10, 30):
        if number % 5 == 0:
            text += f"10.0.1.{number} worker-{number}\n"
            cluster.store(text)
        cluster.join(f"worker-{number}", f"10.0.1.{number}")
        time.sleep(chance.uniform(0, 0.1))
    cluster.api.put("/api/v1/nodes/worker-11", None)

    lines = "".join(f"10.0.1.{number} worker-{number}\n" for number in range(12, 30) if number % 5)
    cluster.until_all_have(text, lines)
    seen = [cluster_table.read(item).table.followed for path, _kind, item in cluster.api.history if path == PATH]
    for line in lines.splitlines():
        assert [line in one for one in seen] == sorted(line in one for one in seen), "it flapped"
    writes = cluster.api.writes(PATH)
    time.sleep(1)
    assert (cluster.api.writes(PATH), worker.store.status().repairs) == (writes, 0)

    worker.run(text, follow_cluster=False)
    worker.until_settled()
    assert "worker-12" not in worker.text()


def test_a_control_plane_whose_view_is_older_than_the_list_holds_back(cluster):
    node = cluster.add(control_plane=True, follow_nodes=["worker-*"])
    revision = cluster.store(SIX).revision
    cluster.until_all_have(SIX)
    ahead = cluster.stored().with_followed("10.0.1.1 worker-1\n")
    ahead = ahead._replace(revision=revision._replace(followed=1), nodes_version=len(cluster.api.history) + 1)

    cluster.api.put(PATH, ahead.fields())

    cluster.until_all_have(SIX, ahead.table.followed)
    time.sleep(1)
    assert cluster.stored() == ahead
    cluster.join("worker-2", "10.0.1.2")
    node.until(lambda: cluster.stored().table.followed == "10.0.1.2 worker-2\n")


def test_after_a_restore_no_guard_makes_the_old_table_look_new(cluster):
    node = cluster.add(control_plane=True, follow_nodes=["worker-*"])
    cluster.store(SIX)
    restored = cluster.stored().fields()
    cluster.store(SIX + table(7))
    cluster.until_all_have(SIX + table(7))

    cluster.api.put(PATH, restored)
    cluster.join("worker-1", "10.0.1.1")

    node.until(lambda: "worker-1" in node.text() and "older" in problem(node))
    time.sleep(0.6)
    assert (cluster.stored().fields(), table(7) in node.text()) == (restored, True)


def test_a_guard_waits_quietly_until_kubelet_has_credentials(cluster, capfd):
    cluster.store(SIX)
    node = cluster.add(lines="", joined=False)

    node.until(lambda: node.store.status().awaits_credentials)
    assert (node.store.status().problems, "<4>" in capfd.readouterr().err) == ({}, False)
    cluster.give_kubeconfig(node)

    cluster.until_all_have(SIX)
    node.until(lambda: node.store.status().revision)
    assert (node.store.status().repairs, "<4>" in capfd.readouterr().err) == (0, False)


def test_a_kubeconfig_that_cannot_be_used_is_named(cluster):
    node = cluster.add(joined=False)

    cluster.give_kubeconfig(node, user={"client-certificate": "/nonexistent.pem", "client-key": "/nonexistent.pem"})

    node.until(lambda: "etc/kubernetes/kubelet.conf" in problem(node, "watch"))
    assert "a file that it names can't be read" in problem(node, "watch")


def test_the_apis_name_is_found_in_the_state_and_another_server_is_tried(cluster, monkeypatch):
    # The test's certificate has only its address.
    real = Client._shake_hands
    monkeypatch.setattr(Client, "_shake_hands", lambda self, *arguments: real(self, *arguments[:3], "127.0.0.1"))
    node = cluster.add(joined=False, wants=Wants(extra="127.0.0.1 api.invalid\n"))
    cluster.give_kubeconfig(node, f"https://api.invalid:{cluster.api.port}")
    cluster.store(SIX + table(7))
    node.until(lambda: table(7) in node.text())

    cluster.api.is_down = True
    node.until(lambda: problem(node, "watch"))
    node.hosts.write_text("")
    node.until(lambda: table(7) in node.text())

    cluster.api.is_down = False
    servers = [("127.0.0.1", cluster.api.port)]
    cluster.store(SIX + table(8), apiservers=servers)
    node.until(lambda: table(8) in node.text())
    cluster.api.is_down = True
    node.until(lambda: problem(node, "watch"))
    cluster.give_kubeconfig(node, "https://127.0.0.1:1")
    cluster.api.is_down = False
    cluster.store(SIX + table(9), apiservers=servers)
    node.until(lambda: table(9) in node.text())


def test_only_one_block_of_a_node_can_follow(cluster):
    node = cluster.add()

    with pytest.raises(Error, match="follows a cluster's table already"):
        node.run(table(9), marker="# {mark} blue", guard=True, follow_cluster=True)

    assert [entry.names for entry in entries(node.text().encode())][-1] == ("n6",)
