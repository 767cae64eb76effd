"""The check that an apiserver reaches every kubelet, and the right one."""

import time

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._control import (
    cluster_info,
    kubelet_check,
)
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.nodes import list_nodes

from tests.support.tls_apiserver import Handler, ask, node, sign_in


def check_kubelets(folder, port, timeout=60):
    return ask(folder, port, kubelets=True, timeout=timeout).nodes


SUMMARY = "/api/v1/nodes/w1/proxy/stats/summary"


def test_every_page_of_nodes_is_checked(serve, tmp_path):
    names = [f"w{number}" for number in range(260)]

    nodes = check_kubelets(tmp_path, serve(nodes=map(node, names)), timeout=300)

    assert [one.name for one in nodes if one.status == "ok"] == names


def test_kubelets_that_the_time_did_not_cover_are_unchecked_not_fine(serve, tmp_path):
    nodes = check_kubelets(tmp_path, serve(nodes=[node(f"silent{number}") for number in range(100)]), timeout=4)

    assert [(one.status, one.out_of_time) for one in nodes] == [("unchecked", True)] * 100


def test_the_time_for_kubelets_grows_with_the_cluster(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_info, "SECONDS_BESIDES_KUBELETS", 3)
    monkeypatch.setattr(kubelet_check, "_THREADS", 1)
    usual = Handler.usual
    # Together, these kubelets take longer than the time that does not depend on their number.
    monkeypatch.setattr(
        Handler, "usual", lambda self, url: time.sleep(0.1 * ("/proxy/" in url.path)) or usual(self, url)
    )

    nodes = check_kubelets(tmp_path, serve(nodes=[node(f"w{number}") for number in range(40)]), timeout=None)

    assert [one.status for one in nodes] == ["ok"] * 40


def test_a_busy_apiserver_is_asked_again(serve, tmp_path):
    answers = {
        "/readyz": [(429, "0"), (200, "ok")],
        "/api/v1/nodes": [(429, "1"), (200, {"items": [node("w1")]})],
        SUMMARY: [(429, "0"), (429, "0"), (200, {"node": {"nodeName": "w1"}})],
    }

    assert [one.status for one in check_kubelets(tmp_path, serve(answers=answers))] == ["ok"]


def test_but_not_after_the_time_allowed(serve, tmp_path):
    info = ask(tmp_path, serve(answers={"/api/v1/nodes": [(429, "3600")]}), kubelets=True)

    assert not info.available
    assert "HTTP 429" in info.reason


def test_a_kubelet_with_no_summary_is_known_by_its_metrics(serve, tmp_path):
    answers = {
        SUMMARY: [(500, "Internal Error: failed to list pod stats")],
        "/api/v1/nodes/w1/proxy/metrics": [(200, 'kubelet_node_name{node="w2"} 1\n')],
    }

    (found,) = check_kubelets(tmp_path, serve(nodes=[node("w1")], answers=answers))

    assert (found.status, found.answered_by) == ("wrong_node", "w2")


@pytest.mark.parametrize(
    ("seen", "wanted", "stale"),
    [
        ({"127.0.0.21"}, set(), True),
        ({"127.0.0.21", "fd00::21"}, {"127.0.0.21", "fd00::21"}, True),
        ({"127.0.0.21", "127.0.0.22"}, {"127.0.0.21"}, False),
        ({"127.0.0.22"}, {"127.0.0.22"}, False),
        (set(), {"127.0.0.21"}, False),
    ],
)
def test_a_connection_is_stale_only_if_a_new_one_would_be_right(serve, tmp_path, seen, wanted, stale):
    nodes = [node("w1", "127.0.0.21"), node("w2", "127.0.0.22")]
    api = sign_in(tmp_path, serve(nodes=nodes, answers={SUMMARY: [(200, {"node": {"nodeName": "w2"}})]}))
    names = kubelet_check.Names({"w1": seen}, {"w1": wanted})

    first, second = kubelet_check.check_kubelets(api, list_nodes(api, 60), ["Hostname"], names, 60)

    assert (first.status, first.stale_connection, second.status) == ("wrong_node", stale, "ok")
