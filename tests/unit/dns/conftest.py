import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns import answers, pod_replacement

from tests.support.dns_cluster import Cluster


@pytest.fixture
def cluster(monkeypatch):
    cluster = Cluster()
    monkeypatch.setattr(answers, "ask", cluster.ask)
    monkeypatch.setattr(answers, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(pod_replacement, "DRAIN_SECONDS", 0)
    return cluster
