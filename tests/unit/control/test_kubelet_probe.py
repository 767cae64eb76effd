"""An apiserver's old connection to a kubelet must not hide that the name no longer leads there."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._control import kubelet_probe
from ansible_collections.kubehosts.cluster.plugins.module_utils._control.records import KubeletCheck

from tests.support import node_api
from tests.support.deciding import node
from tests.support.planning import A, B


@pytest.mark.parametrize(
    ("seen", "answering", "status"),
    [
        pytest.param({A}, {}, "ok", id="the Node's own address"),
        pytest.param({B}, {A: "w1", B: "w1"}, "ok", id="a second way to the same kubelet"),
        pytest.param({B}, {A: "w1"}, "down", id="nobody is there"),
        pytest.param({B}, {A: "w1", B: "w2"}, "down", id="another kubelet is there"),
        pytest.param({B}, {}, "ok", id="this node can reach no kubelet"),
        pytest.param(None, {A: "w1"}, "unresolved", id="the name is gone"),
    ],
)
def test_a_success_stands_only_if_a_new_connection_would_have_it(monkeypatch, seen, answering, status):
    monkeypatch.setattr(kubelet_probe, "_certificate_at", lambda endpoint: answering.get(endpoint[0], ""))
    monkeypatch.setattr(kubelet_probe, "_from_dns", lambda _name: None)
    check = KubeletCheck("w1", [A], True, "w1", "ok")

    (judged,) = kubelet_probe.without_old_connections([check], [node("w1", A)], {"w1": seen})

    assert judged.status == status


def test_servers_are_told_apart_by_their_certificates(tmp_path):
    with node_api.serving(tmp_path) as one, node_api.serving(tmp_path) as other:
        endpoints = [("127.0.0.1", port) for port in (one.port, other.port, 1)]

        first, second, nobodys = kubelet_probe.certificates_at(endpoints).values()

    assert (len({first, second, ""}), nobodys) == (3, "")
