"""Each of these clusters is built for its tests, and removed after them. `make variants` runs this in the lab."""

import pytest

from tools.lab.admin import Admin


@pytest.fixture
def build(request, tmp_path):
    """build(cluster) returns the administrator of a new cluster, in which no node knows another's name."""

    def create(cluster):
        request.addfinalizer(cluster.destroy)
        cluster.create()
        return Admin(cluster, tmp_path)

    return create
