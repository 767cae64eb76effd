import pytest

from tests.support import tls_apiserver
from tests.support.scratch_cluster import BEGIN, END, LOCALHOST, THREE_LINES, THREE_NODES, ScratchCluster


@pytest.fixture
def cluster(tmp_path):
    """Three nodes whose files have only localhost."""
    cluster = ScratchCluster(tmp_path)
    cluster.hosts(THREE_NODES)
    cluster.boot("cp1", "w1", "w2")
    return cluster


@pytest.fixture
def converged(cluster):
    """The same, with the block as release 1.0 writes it."""
    cluster.boot("cp1", "w1", "w2", text=LOCALHOST + "\n".join([BEGIN, *THREE_LINES, END, ""]))
    return cluster


@pytest.fixture
def serve(tmp_path):
    """serve(name) starts a server that has a certificate for that name, and wants one from its clients."""
    yield from tls_apiserver.serving(tmp_path)
