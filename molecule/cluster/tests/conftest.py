"""One cluster serves all of these tests. The files run in order, as it grows from one control plane to three."""

import itertools
import json
import subprocess

import pytest

from tools.lab import cluster, observe, playbooks, workloads
from tools.lab.admin import Admin
from tools.lab.base import REPO

MEASURED = []


@pytest.fixture
def admin(tmp_path):
    """An inventory of the cluster as it is now."""
    return Admin(tmp_path)


@pytest.fixture
def pods():
    """pods(*Pod) starts pods, which are deleted after the test."""
    started = []

    def start(*wanted):
        started.extend(wanted)
        workloads.start(*wanted)
        return wanted

    yield start
    if started:
        workloads.delete(*started)


@pytest.fixture
def join_worker(admin):
    """join_worker(node) adds it to the cluster and the inventory, and returns a pod on it."""
    joined = []

    def join(node):
        joined.append(workloads.Pod(f"app-{node.name}", node, host_network=False))
        cluster.join(node)
        admin.nodes.append(node)
        workloads.start(joined[-1])
        return joined[-1]

    yield join
    for pod in joined:
        cluster.kubectl("delete", "pod", pod.name, "--force", "--ignore-not-found")
        cluster.leave(pod.node)


@pytest.fixture
def module(admin):
    """module(node, name, *ansible_options, **arguments) runs one of our modules, and returns its result."""

    def run(node, name, *options, **arguments):
        command = ["ansible", node.name, "-i", admin.inventory(), "-m", f"kubehosts.cluster.{name}", *options]
        command += ["-a", json.dumps(arguments)] if arguments else []
        env = {**playbooks.environment(), "ANSIBLE_CALLBACK_RESULT_FORMAT": "json"}
        done = subprocess.run(command, cwd=REPO, env=env, input="", capture_output=True, text=True)
        print(done.stdout, done.stderr)
        return {"rc": done.returncode, **json.loads(done.stdout.partition(" => ")[2])}

    return run


@pytest.fixture
def measured(request):
    """measured(text) prints a figure at the end of the run. No test asserts on time."""
    return lambda text: MEASURED.append(f"{request.node.name}: {text}")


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
    for line in MEASURED:
        terminalreporter.line(line)
