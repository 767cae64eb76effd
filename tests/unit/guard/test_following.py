import time

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.daemon.followed_nodes import (
    DOUBT_SECONDS,
    KnownNodes,
)
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.state import ACCESS, STATUS, Access, encoded
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.claims import Claim
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi import watch
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.client import Answer, ApiError

from tests.support import node_api
from tests.support.node_api import node as api_node

BEGIN, END = "# BEGIN kubehosts followed Nodes\n", "# END kubehosts followed Nodes\n"
FIRST = "10.0.1.1 worker-1\n"


def followed(node):
    return node.text().partition(BEGIN)[2].partition(END)[0]


@pytest.fixture
def api(node, tmp_path):
    with node_api.serving(tmp_path) as server:
        server.nodes = [api_node("w1", "10.0.0.2"), api_node("worker-1", "10.0.1.1")]
        server.grant = lambda: node.store.write(
            ACCESS, encoded(Access("127.0.0.1", server.port, server.ca.decode(), server.token))
        )
        server.send = lambda kind, item: server.events.put({"type": kind, "object": item})
        node.run(follow_nodes=["w*", "localhost"], exempt_from_max_loss=["wrecked", "10.0.1.2"])
        server.grant()
        node.start()
        node.until(lambda: node.store.status().listed_with)
        assert followed(node) == FIRST
        yield server
        node.stop()


def test_a_node_has_a_line_from_its_appearing_to_its_deletion(node, api):
    api.send("ADDED", api_node("worker-2"))
    api.send("MODIFIED", api_node("worker-2", "10.0.1.2", "FD00::2"))
    node.until(lambda: followed(node) == FIRST + "10.0.1.2 worker-2\nfd00::2 worker-2\n")

    api.send("MODIFIED", api_node("worker-2", "10.0.1.3"))
    api.send("DELETED", api_node("worker-1", "10.0.1.1"))
    node.until(lambda: followed(node) == "10.0.1.3 worker-2\n")

    api.send("DELETED", api_node("worker-2"))
    node.until(lambda: node.text() == "127.0.0.1 localhost\n192.0.2.9 wiki\n" + node.block)
    assert node.store.status().repairs == 0


@pytest.mark.parametrize("address", ["10.0.1.2", "127.0.1.1"])
def test_a_node_whose_own_line_is_there_already_is_no_cause_for_a_warning(node, api, capfd, address):
    node.hosts.write_text(f"{address} worker-2\n{node.text()}")

    api.send("ADDED", api_node("worker-2", "10.0.1.2"))
    api.send("ADDED", api_node("worker-3", "10.0.1.3"))
    node.until(lambda: followed(node) == FIRST + "10.0.1.3 worker-3\n")

    assert "worker-2" not in capfd.readouterr().err


def test_what_a_node_may_not_claim_and_a_status_update_cause_no_write(node, api, capfd):
    written = node.hosts.stat().st_mtime_ns
    api.send("MODIFIED", api_node("worker-1", "10.0.1.1", ready=False, labels={"a": "b"}))
    api.send("MODIFIED", api_node("worker-1"))
    api.send("BOOKMARK", {"metadata": {"resourceVersion": "7"}})
    for name, address in (
        ("worker-3.example.test", "10.0.1.3"),
        ("w2", "10.0.1.4"),
        ("wiki", "10.0.1.5"),
        ("wrecked", "10.0.1.6"),
        ("localhost", "10.0.1.7"),
        ("worker-4", "10.0.0.1"),
        ("worker-5", "127.0.0.2"),
        ("worker-6\n10.0.1.8 registry", "10.0.1.8"),
        ("worker-7", "10.0.1.9 registry"),
    ):
        api.send("ADDED", api_node(name, address))
    log = []

    node.until(lambda: log.append(capfd.readouterr().err) or "Node worker-7 has the InternalIP" in "".join(log))

    node.stop()
    log.append(capfd.readouterr().err)
    assert (followed(node), node.hosts.stat().st_mtime_ns) == (FIRST, written)
    assert "Node wiki claims the name wiki, which belongs to another line of the file" in "".join(log)


@pytest.mark.parametrize("status", [401, 500])
def test_lines_stay_and_are_restored_while_the_api_fails(node, api, capfd, status):
    api.status = lambda query: status
    api.events.put(None)
    node.until(lambda: f"HTTP {status}" in node.store.status().problems.get("nodes", ""))
    node.stop()
    node.hosts.write_text("")

    node.start()

    assert followed(node) == FIRST
    api.nodes.append(api_node("worker-2", "10.0.1.2"))
    api.status = lambda query: 200
    if status == 401:
        api.token = "a-new-one"
        api.grant()
    node.until(lambda: "worker-2" in followed(node))
    assert node_api.TOKEN not in capfd.readouterr().err + node.store.read(STATUS).decode()


def test_a_watch_goes_on_from_its_version_and_an_expired_one_lists_in_pages(node, api):
    api.send("BOOKMARK", {"metadata": {"resourceVersion": "7"}})
    api.events.put(None)
    node.until(lambda: api.requests[-1].get("resourceVersion") == "7")

    api.nodes[1:] = [api_node(f"worker-{number}", f"10.0.2.{number}") for number in range(2, 252)]
    api.send("ERROR", {"code": 410})

    node.until(lambda: followed(node).count("\n") == 250 and FIRST not in followed(node))


def test_the_inventory_takes_a_node_over_in_one_write_and_no_patterns_end_following(node, api):
    api.send("ADDED", api_node("worker-2", "10.0.1.2"))
    node.until(lambda: "worker-2" in followed(node))
    table = "10.0.0.1 cp1\n10.0.0.2 w1\n10.0.0.3 w2\n10.0.5.5 worker-1\n"

    node.run(table, on_conflict="fail")
    assert followed(node) == "10.0.1.2 worker-2\n"
    node.run(table, follow_nodes=[])

    node.until(lambda: node.store.read("hosts").decode() == node.text())
    assert (BEGIN in node.text(), node.store.status().repairs) == (False, 0)


def test_the_second_block_is_mended_too(node, api):
    node.hosts.write_text(node.text().replace(FIRST, "10.6.6.6 worker-1\n"))

    node.until_repairs(1)
    assert (followed(node), node.store.status().last_repair) == (FIRST, "the block of followed Nodes was changed")


def claims(*numbers):
    return [Claim(f"w{number}", (f"10.0.0.{number}",)) for number in numbers]


@pytest.mark.parametrize(
    ("listed", "at_once", "later"), [((), 6, 6), ((1, 2, 3, 4), 4, 4), ((1, 2), 6, 2)], ids=["empty", "most", "few"]
)
def test_a_list_that_lacks_many_nodes_is_doubted(listed, at_once, later):
    known = KnownNodes(claims(1, 2, 3, 4, 5, 6), ["w*"])

    counts = [known.listed(claims(*listed), now) or len(known.view().claims) for now in (0, 60, DOUBT_SECONDS)]

    assert counts == [at_once, at_once, later]


def test_a_watch_that_goes_silent_is_noticed_and_replaced(node, api, monkeypatch):
    assert max(watch.WATCH_SECONDS) + watch.LATE_SECONDS < 30
    monkeypatch.setattr(watch, "WATCH_SECONDS", (1, 1))
    monkeypatch.setattr(watch, "LATE_SECONDS", 0.1)
    api.events.put(None)

    api.nodes.append(api_node("worker-2", "10.0.1.2"))

    node.until(lambda: "worker-2" in followed(node))
    assert "no answer within 1 s" in node.store.status().problems["nodes"]
    node.until(lambda: api.send("BOOKMARK", {"metadata": {"resourceVersion": "7"}}) or not node.store.status().problems)


def test_pages_that_expire_give_way_to_one_whole_list(node, api):
    api.status = lambda query: 410 if "continue" in query else 200
    api.nodes[1:] = [api_node(f"worker-{number}", f"10.0.2.{number}") for number in range(2, 152)]

    api.send("ERROR", {"code": 410})

    node.until(lambda: followed(node).count("\n") == 150)


@pytest.mark.parametrize("status", [401, 403])
def test_an_apiserver_that_refuses_while_it_starts_is_soon_asked_again(node, api, status):
    refusals = iter([status])
    api.status = lambda query: next(refusals, 200)
    api.nodes.append(api_node("worker-2", "10.0.1.2"))
    api.events.put(None)

    node.until(lambda: "worker-2" in followed(node))


def test_refusals_that_last_are_ever_further_apart():
    refused, failed = (ApiError("", Answer(status, b"")) for status in (403, 500))

    assert [watch.least_pause(refused, earlier) for earlier in (0, 1, 2, 3, 4, 5, 10**6)] == [1, 2, 4, 8, 16, 30, 3600]
    assert watch.least_pause(failed, 5) == 0


def test_retry_after_is_honoured(node, api):
    api.retry_after, api.status = 500, lambda query: 429
    api.events.put(None)
    node.until(lambda: "HTTP 429" in str(node.store.status()))
    asked = len(api.requests)

    time.sleep(2.5)

    assert len(api.requests) == asked


def test_of_two_nodes_that_are_not_ready_the_one_with_the_line_keeps_the_address(node, api):
    api.send("MODIFIED", api_node("worker-1", "10.0.1.1", ready=False))
    api.send("ADDED", api_node("worker-2", "10.0.1.1", created="2026-02-01T00:00:00Z"))
    node.until(lambda: followed(node) == "10.0.1.1 worker-2\n")

    api.send("MODIFIED", api_node("worker-2", "10.0.1.1", ready=False, created="2026-02-01T00:00:00Z"))
    api.send("ADDED", api_node("worker-3", "10.0.1.3"))

    node.until(lambda: "worker-3" in followed(node))
    assert followed(node) == "10.0.1.1 worker-2\n10.0.1.3 worker-3\n"
