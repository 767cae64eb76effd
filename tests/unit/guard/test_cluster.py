"""Guards that follow the cluster's table, with runs and Nodes that race them."""

import base64
import gzip
import json
import random
import time

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.table import KUBEADM
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard import cluster_table
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.account import Objects
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.cluster_table import (
    CONFIG_MAPS,
    NAME,
    Followed,
    Rows,
    StoredTable,
    Table,
    shared_rows,
)
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.daemon import publishing, watches
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.state import (
    ACCESS,
    TABLE_ACCESS,
    Access,
    Following,
    GuardedBlock,
    encoded,
)
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.table_store import (
    TableRequest,
    remove_table,
    sealed,
    store_table,
    unsealed,
)
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.keep import Keep
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.syntax import entries
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.client import Api, Client
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.kubeconfig import Credentials

from tests.support import cluster_api
from tests.support.node_api import node as api_node

PATH, KUBE_SYSTEM = f"{CONFIG_MAPS}/{NAME}", "/api/v1/namespaces/kube-system/configmaps"
FOLLOWED = "# BEGIN kubehosts followed Nodes\n{}# END kubehosts followed Nodes\n"


def table(*numbers):
    return "".join(f"10.0.0.{number} n{number}\n" for number in numbers)


SIX = table(1, 2, 3, 4, 5, 6)


class Cluster:
    def __init__(self, api, make_node):
        self.api, self._make_node, self.nodes = api, make_node, []
        self.admin = Api(Client(Credentials("", api.ca, token=api.token)), "127.0.0.1", api.port)

    def add(self, control_plane=False, host="127.0.0.1", **fields):
        node = self._make_node(f"node{len(self.nodes)}")
        node.run(SIX, follow_cluster=True, run=cluster_table.now(), **fields)
        for name in (TABLE_ACCESS, ACCESS)[: 1 + control_plane]:
            node.store.write(name, encoded(Access(host, self.api.port, self.api.ca.decode(), self.api.token)))
        node.start()
        self.nodes.append(node)
        return node

    def store(self, text, run=None, max_loss="34%", **fields):
        request = TableRequest(Rows(text), Rows(), "", [], run or cluster_table.now(), cluster_table.now(), max_loss)
        return store_table(Objects(self.admin), request._replace(**fields), self.nodes[0].store.states())[0]

    def stored(self):
        return cluster_table.read(self.api.objects.get(PATH))

    def join(self, name, address, **fields):
        self.api.put(f"/api/v1/nodes/{name}", api_node(name, address, **fields))

    def until_all_have(self, text, followed=""):
        ending = f"# BEGIN kubehosts cluster nodes\n{text}# END kubehosts cluster nodes\n"
        for node in self.nodes:
            node.until(lambda: node.text().endswith(ending + (followed and FOLLOWED.format(followed))))  # noqa: B023
            node.until(lambda: node.store.status().watches_table_with and not node.store.status().problems)  # noqa: B023


@pytest.fixture
def cluster(tmp_path, make_node, monkeypatch):
    monkeypatch.setattr(watches, "_LONGEST_PAUSE", 0.1)
    with cluster_api.serving(tmp_path) as api:
        made = Cluster(api, make_node)
        yield made
        for node in made.nodes:
            node.stop()


def problem(node, part="table"):
    return node.store.status().problems.get(part, "")


def test_a_stored_table_reaches_the_file_and_the_template_and_what_is_the_nodes_own_stays(cluster):
    own = "127.0.0.1 lb\n192.0.2.1 mine\n"
    node = cluster.add(extra=own, load_balancer="127.0.0.1 lb\n")
    other = cluster.add(extra="10.0.9.1 lb\n", load_balancer="10.0.9.1 lb\n", system=True)
    template = other.root / "etc/cloud/templates/hosts.debian.tmpl"
    template.parent.mkdir(parents=True)
    template.write_text("## template:jinja\n127.0.0.1 localhost\n")
    (other.root / "etc/cloud/cloud.cfg").write_text("manage_etc_hosts: true\nsystem_info:\n  distro: debian\n")

    revision = cluster.store(SIX + table(7), load_balancer="127.0.0.1 lb\n").revision
    node.until(lambda: SIX + table(7) + own in node.text() and node.store.status().revision == revision)
    assert cluster.store(SIX + table(7), load_balancer="127.0.0.1 lb\n")[:3] == (False, revision, "")
    cluster.store(SIX + table(8), load_balancer="10.0.9.2 lb\n")

    other.until(lambda: SIX + table(8) + "10.0.9.2 lb\n" in template.read_text())
    assert (SIX + table(8) + "10.0.9.2 lb\n" in other.text(), other.store.status().repairs) == (True, 0)


def with_part(fields, change):
    part = json.loads(gzip.decompress(base64.b64decode(fields["binaryData"]["table.json.gz"])))
    change(part)
    fields["binaryData"]["table.json.gz"] = base64.b64encode(gzip.compress(json.dumps(part).encode())).decode()
    return fields


def newer(text, **fields):
    return StoredTable(Table(Rows(text), **fields), revision=cluster_table.now() + 1000).fields()


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda _: None, "is missing"),
        (lambda _: {}, "is empty"),
        (lambda good: {**good, "data": {**good["data"], "format_version": "2"}}, "has the format '2'"),
        (lambda good: {**good, "binaryData": {}}, "is damaged"),
        (lambda good: {**good, "data": {**good["data"], "revision": "9" * 15}}, "ahead of this machine's clock"),
        (lambda _: StoredTable(Table(Rows(table(1, 2, 3, 4, 5))), revision=5).fields(), "older than this node's"),
        (lambda _: newer(SIX + "10.0.0.7 localhost\n"), "reserved"),
        (lambda _: newer(SIX + "127.0.0.1 registry\n"), "loopback"),
        (lambda _: newer(table(1, 2)), "would drop or re-address 4 of the 6"),
    ],
)
def test_an_object_that_cannot_be_believed_changes_nothing_and_the_next_run_mends_it(cluster, spoil, said):
    node = cluster.add(max_loss="100%")
    cluster.store(SIX)
    cluster.until_all_have(SIX)
    before = node.text()

    cluster.api.put(PATH, spoil(cluster.stored().fields()))

    node.until(lambda: said in problem(node))
    assert (node.text(), said in node.audit()["node_behind"]) == (before, True)
    assert cluster.store(SIX + table(9), max_loss=None).changed
    cluster.until_all_have(SIX + table(9))


def test_no_object_gives_a_line_that_a_run_would_not_write():
    hostile = [
        *("127.0.0.1", "127.9.9.9", "::1", "0:0:0:0:0:0:0:1", "::ffff:127.0.0.1", "0.0.0.0", "::", "0177.0.0.1"),
        *("localhost", "LOCALHOST", "a.localhost", "ip6-loopback", "localhost.", "x\n127.0.0.1 y", "x\ry", "x\0y"),
        *("# END kubehosts cluster nodes", "{{ x }}", "$x", "\ud800", "x" * 600, "", "10.0.0.9", "fine"),
    ]
    chance, accepted = random.Random(1), 0
    own = Following(max_loss="100%")
    for _ in range(3000):
        one, other = chance.choice(hostile), chance.choice(hostile)
        line = chance.choice([f"{one} {other}\n", f"10.0.0.9 {one}\n", f"{one} fine\n", f"10.0.0.9 fine {one}\n"])
        keep = {"owner": "x", "names": chance.choice([[one], ["fine"], one]), "fallback": chance.choice([[other], []])}
        junk = chance.choice([None, 1, -1, 1e999, [], {}, [[]], [{}], [None], True, line])
        change = chance.choice(
            [
                {"rows": {"text": SIX + line}},
                {"service_rows": {"text": line}},
                {"rows": {"text": SIX, "keeps": [keep]}},
                {"rows": {"text": SIX, "keeps": [{**keep, chance.choice(Keep._fields): junk}]}},
                {"rows": {"text": SIX, "keeps": [{"owner": "x"}]}, "kept": line},
                {"load_balancer": line},
                {chance.choice(Table._fields): junk},
            ]
        )
        fields = StoredTable(Table(Rows(SIX)), Followed(line * chance.choice([0, 0, 1])), 1).fields()
        try:
            stored = cluster_table.read(with_part(fields, lambda part: part.update(change)))  # noqa: B023
        except Error:
            continue
        accepted += 1
        for wants_nodes in (True, False):
            own = own._replace(wants_nodes=wants_nodes, load_balancer="")
            block = cluster_table.applied(GuardedBlock(lines=SIX), own, stored)[0]
            added = set((block.lines + block.following.followed).splitlines()) - set(SIX.splitlines())
            assert added <= {"10.0.0.9 fine", "10.0.0.9 fine fine"}, (change, line)
            assert block.encoded()
    assert accepted > 100


def test_a_part_that_expands_beyond_the_limit_is_damaged():
    with pytest.raises(Error, match="larger than 8 MiB"):
        cluster_table.read(newer(SIX, kept=" " * (9 << 20)))


def test_a_loopback_row_is_not_stored_and_stays_in_its_place_where_a_run_wrote_it():
    text = table(1) + "127.0.0.1 local-cache\n" + table(2)
    keeps = [Keep("n8", ["n8"], position=1), Keep("n9", ["n9"], position=2)]
    own = table(1, 8) + "127.0.0.1 local-cache\n" + table(9, 2)

    stored = cluster_table.read(StoredTable(Table(shared_rows(text, keeps))).fields()).table

    assert (stored.lines(own=own), stored.lines()) == (own, table(1, 2))


def test_a_confirmed_loss_reaches_a_node_that_was_off_for_two_runs(cluster):
    node = cluster.add()
    cluster.store(SIX)
    cluster.until_all_have(SIX)
    node.stop()

    with pytest.raises(Error, match="would drop or re-address 4 of the 6"):
        cluster.store(table(1, 2))
    cluster.store(table(1, 2), max_loss="100%")
    cluster.store(table(1, 2, 7))
    node.start()

    cluster.until_all_have(table(1, 2, 7))


def test_a_guard_does_not_undo_a_run_that_has_yet_to_store_and_the_later_of_two_runs_wins(cluster):
    node, other = cluster.add(control_plane=True, follow_nodes=["worker-*"]), cluster.add()
    cluster.store(SIX)
    cluster.until_all_have(SIX)
    first = cluster_table.now()

    node.run(SIX + table(7), run=first)
    cluster.join("worker-1", "10.0.1.1")
    node.until(lambda: "worker-1" in node.text() and "older" in problem(node))
    assert table(7) in node.text()

    cluster.store(SIX + table(8))
    other.run(SIX + table(7), run=first)
    with pytest.raises(Error, match="a run that began later"):
        cluster.store(SIX + table(7), run=first)
    cluster.until_all_have(SIX + table(8), "10.0.1.1 worker-1\n")


def test_three_control_planes_agree_on_the_followed_nodes_while_runs_store_and_then_fall_quiet(cluster):
    for _ in range(3):
        cluster.add(control_plane=True, follow_nodes=["worker-*"])
    worker = cluster.add()
    cluster.store(SIX)
    chance, text = random.Random(1), SIX

    for number in range(10, 30):
        cluster.join(f"worker-{number}", f"10.0.1.{number}")
        time.sleep(chance.uniform(0, 0.1))
        if number % 5 == 0:
            text += f"10.0.1.{number} worker-{number}\n"
            cluster.store(text)
    cluster.api.put("/api/v1/nodes/worker-11", None)

    lines = "".join(f"10.0.1.{number} worker-{number}\n" for number in range(12, 30) if number % 5)
    cluster.until_all_have(text, lines)
    seen = [cluster_table.read(item).followed.lines for path, _kind, item in cluster.api.history if path == PATH]
    for line in lines.splitlines():
        assert [line in one for one in seen] == sorted(line in one for one in seen), "it flapped"
    writes = cluster.api.writes(PATH)
    time.sleep(1)
    assert (cluster.api.writes(PATH), worker.store.status().repairs) == (writes, 0)

    worker.run(text, follow_cluster=False)
    worker.until_settled()
    assert ("worker-12" in worker.text(), worker.store.read(TABLE_ACCESS)) == (False, None)


def test_a_control_plane_whose_view_is_older_than_the_list_holds_back(cluster):
    node = cluster.add(control_plane=True, follow_nodes=["worker-*"])
    cluster.store(SIX)
    cluster.until_all_have(SIX)
    ahead = Followed("10.0.1.1 worker-1\n", nodes_version=len(cluster.api.history) + 1)

    cluster.api.put(PATH, cluster.stored()._replace(followed=ahead, followed_revision=1).fields())

    cluster.until_all_have(SIX, ahead.lines)
    time.sleep(1)
    assert cluster.stored().followed == ahead
    cluster.join("worker-2", "10.0.1.2")
    node.until(lambda: cluster.stored().followed.lines == "10.0.1.2 worker-2\n")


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


def test_the_apis_name_is_found_in_the_state_and_another_server_is_tried(cluster, monkeypatch):
    node = cluster.add(host="api.invalid", extra="127.0.0.1 api.invalid\n")
    # The test's certificate has only its address.
    real = Client._shake_hands
    monkeypatch.setattr(Client, "_shake_hands", lambda self, *arguments: real(self, *arguments[:3], "127.0.0.1"))
    cluster.store(SIX + table(7))
    node.until(lambda: table(7) in node.text())

    cluster.api.is_down = True
    node.until(lambda: problem(node, "watch"))
    node.hosts.write_text("")
    node.until(lambda: table(7) in node.text())

    cluster.api.is_down = False
    servers = (("127.0.0.1", cluster.api.port),)
    node.store.write(TABLE_ACCESS, encoded(Access("127.0.0.1", 1, cluster.api.ca.decode(), cluster.api.token, servers)))
    cluster.store(SIX + table(8))
    node.until(lambda: table(8) in node.text())


STANZA = """.:53 {
    reload
    hosts /etc/coredns/kubehosts.none {
%s       ttl 30
       no_reverse
       fallthrough
    }
}
"""


def test_followed_nodes_come_and_go_in_a_runs_stanza_and_nowhere_else(cluster, monkeypatch):
    monkeypatch.setattr(publishing, "_LOOK_SECONDS", 0.1)
    node = cluster.add(control_plane=True, follow_nodes=["worker-*"])
    bare, runs = ".:53 {\n    reload\n}\n", "       10.0.0.1 n1 # kubehosts\n       10.0.1.9 worker-9 # kubehosts\n"
    cluster.api.put(f"{KUBE_SYSTEM}/coredns", {"data": {"Corefile": bare}})
    cluster.store(SIX, coredns=True)

    def corefile():
        return cluster.api.objects[f"{KUBE_SYSTEM}/coredns"]["data"]["Corefile"]

    cluster.join("worker-1", "10.0.1.1")
    cluster.until_all_have(SIX, "10.0.1.1 worker-1\n")
    time.sleep(0.6)
    assert corefile() == bare

    cluster.api.put(f"{KUBE_SYSTEM}/coredns", {"data": {"Corefile": STANZA % runs}})
    node.until(lambda: corefile() == STANZA % (runs + "       10.0.1.1 worker-1 # kubehosts\n"))
    cluster.join("worker-1", "10.0.1.2")
    node.until(lambda: corefile() == STANZA % (runs + "       10.0.1.2 worker-1 # kubehosts\n"))
    cluster.api.put("/api/v1/nodes/worker-1", None)
    node.until(lambda: corefile() == STANZA % runs)


@pytest.mark.parametrize(("kubespray", "roles"), [(False, 1), (True, 0)])
def test_the_guards_get_no_rights_to_a_corefile_that_has_another_owner(cluster, kubespray, roles):
    node = cluster.add(control_plane=True, follow_nodes=["worker-*"])
    labels = {"addonmanager.kubernetes.io/mode": "EnsureExists"}
    cluster.api.put(f"{KUBE_SYSTEM}/coredns", {"metadata": {"labels": labels}, "data": {"Corefile": STANZA % ""}})
    request = TableRequest(Rows(SIX), Rows(), "", [], 1, 1, None, coredns=True, kubespray_inventory=kubespray)

    store_table(Objects(cluster.admin), request, node.store.states(), KUBEADM)

    assert sum(path.endswith("/roles/kubehosts-guard-coredns") for path in cluster.api.objects) == roles


def test_only_one_block_of_a_node_can_follow(cluster):
    node = cluster.add()

    with pytest.raises(Error, match="follows a cluster's table already"):
        node.run(table(9), marker="# {mark} blue", guard=True, follow_cluster=True)

    assert [entry.names for entry in entries(node.text().encode())][-1] == ("n6",)


def test_a_dry_run_writes_nothing_and_removal_leaves_nothing(cluster):
    node, dry = cluster.add(follow_nodes=["worker-*"]), Objects(cluster.admin, check_mode=True)
    request = TableRequest(Rows(SIX), Rows(), "", [], 1, 1, None)

    assert store_table(dry, request, node.store.states()) == (
        (True, 0, "the ConfigMap kubehosts/kubehosts-table is missing", False, ""),
        "",
        "",
    )
    assert cluster.api.objects == {}
    cluster.store(SIX, coredns=True)
    remove_table(Objects(cluster.admin))
    assert cluster.api.objects == {}


def test_a_sealed_token_shows_nothing_of_itself():
    text = sealed(["ca", "secret-token"], "key")

    assert (b"secret" in bytes.fromhex(text), unsealed(text, "key")) == (False, ["ca", "secret-token"])
