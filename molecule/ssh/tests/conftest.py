"""Fixtures that hand a test its nodes as they were at first boot."""

import pytest

from tools.lab import nodes, scenarios
from tools.lab.base import FILES


@pytest.fixture
def plain():
    """s1 to s6, running, each with the image's /etc/hosts and nothing of ours beside it."""
    pristine = (FILES / "node/etc/hosts").read_text()
    reset = "rm -f /etc/hosts /etc/hosts.*~ /etc/.hosts.*; umask 022; cat >/etc/hosts"
    nodes.start(*scenarios.PLAIN)
    nodes.each(lambda node: node.run(reset, stdin=pristine), scenarios.PLAIN)
    return scenarios.PLAIN


@pytest.fixture
def mounted():
    """A new node whose /etc/hosts is Podman's mount point."""
    nodes.recreate(scenarios.MOUNTED)
    return scenarios.MOUNTED


@pytest.fixture
def cloud():
    """A new systemd node. cloud-init is off until scenarios.enable_cloud_init() and nodes.restart()."""
    nodes.recreate(scenarios.CLOUD)
    return scenarios.CLOUD
