"""Two clusters serve these tests. Each test finds its cluster at the baseline, so they run alone or in any order."""

import itertools

import pytest

from tools.lab import baseline, cluster, guard, nodes, observe
from tools.lab.admin import Admin


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With `--numprocesses=2 --dist=loadgroup`, each cluster's tests run in a process of their own."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("triple" if "triple" in item.fixturenames else "single"))


@pytest.fixture(scope="session")
def single_cluster():
    baseline.establish(cluster.SINGLE)
    return cluster.SINGLE


@pytest.fixture(scope="session")
def triple_cluster():
    baseline.establish(cluster.TRIPLE)
    return cluster.TRIPLE


@pytest.fixture
def single(single_cluster, tmp_path_factory):
    """The administrator of the control plane solo and the worker wa."""
    yield Admin(single_cluster, tmp_path_factory.mktemp("single"))
    assert not baseline.restore(single_cluster), "a restart left its Lease"


@pytest.fixture
def triple(triple_cluster, tmp_path_factory):
    """The administrator of the control planes cp1 to cp3 and the worker w1."""
    yield Admin(triple_cluster, tmp_path_factory.mktemp("triple"))
    assert not baseline.restore(triple_cluster), "a restart left its Lease"


def guarded(admin):
    admin.variables["etchosts_guard"] = True
    yield admin
    for node in admin.cluster.members:
        print(node.name, *guard.journal(node), sep="\n  ")  # pytest shows it if the test fails
    nodes.each(guard.wipe_out, admin.cluster.members)
    admin.kubectl("delete", *guard.OBJECTS, guard.OURS, "--wait=false")
    admin.kubectl("delete", "node", "--selector=made-up")


@pytest.fixture
def one(single):
    """The administrator of `single`, with etchosts_guard on. Every guard is removed afterwards."""
    yield from guarded(single)


@pytest.fixture
def three(triple):
    """The same for `triple`."""
    yield from guarded(triple)


@pytest.fixture
def measured(request):
    """measured(text) prints a figure at the end of the run. No test asserts on time."""
    return lambda text: request.node.user_properties.append(("measured", f"{request.node.name}: {text}"))


@pytest.fixture
def assert_rolled(measured):
    """Check, from what polling clients saw, that each apiserver was down alone and the API never was."""

    def check(polls, with_shutdown_delay=()):
        outages = sorted((poll.outage(), name) for name, poll in polls.items() if name != "lb")
        measured(", ".join(f"{name} down {end - start:.1f} s" for (start, end), name in outages))
        measured(f"{len(polls['lb'].failures)} failed requests beside {len(polls['lb'].successes)} through HAProxy")
        undrained = [node for node in cluster.CONTROL_PLANES if node.name in polls and node not in with_shutdown_delay]
        assert observe.avoidable_failures(polls, undrained) == []
        for ((_, end), _), ((start, _), _) in itertools.pairwise(outages):
            assert end < start

    return check


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("measured")
    for report in (*terminalreporter.getreports("passed"), *terminalreporter.getreports("failed")):
        for name, line in report.user_properties:
            if name == "measured":
                terminalreporter.line(line)
