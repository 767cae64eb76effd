"""Fixtures for both scenarios."""

import itertools
import random
import re
import time

import pytest
import testinfra

from tools.lab import nodes, playbooks
from tools.lab.base import FAILURES


def pytest_addoption(parser):
    parser.addoption("--shuffle", type=int, metavar="SEED", help="run the tests in the order that this seed gives")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if config.option.shuffle is not None:
        random.Random(config.option.shuffle).shuffle(items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed:
        FAILURES.mkdir(exist_ok=True)
        # A failed command's message starts with the command, and ends with the cause.
        cause = re.sub(r"(?<=^.{150}).+(?=.{250}$)", " ... ", " ".join(call.excinfo.exconly().split()))
        line = next((entry.lineno + 1 for entry in reversed(call.excinfo.traceback) if entry.path == item.path), "")
        (FAILURES / f"{time.time_ns()}.txt").write_text(
            f"{item.path.name}:{line} {item.name} ({call.when}): {cause}\n{report.longreprtext}\n{report.capstdout}"
        )
    return report


@pytest.fixture(scope="session")
def ssh():
    """ssh(node) is the node as a testinfra host."""
    return lambda node, user="root": testinfra.get_host(
        f"ssh://{user}@{node.address}", ssh_config=str(nodes.SSH_CONFIG)
    )


@pytest.fixture
def inventory(tmp_path):
    """inventory(groups, variables, host_variables) writes an inventory and returns its path."""
    numbers = itertools.count(1)
    return lambda *args, **kwargs: playbooks.write_inventory(tmp_path / f"hosts{next(numbers)}.yml", *args, **kwargs)


@pytest.fixture(scope="session")
def play():
    """play(playbook, inventory, *arguments, variables=, user=, env=) returns rc, output and report."""

    def run(*args, **kwargs):
        result = playbooks.run_playbook(*args, **kwargs)
        print(result.output)  # pytest shows it if the test fails
        return result

    return run
