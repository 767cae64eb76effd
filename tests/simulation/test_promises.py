"""Search histories of events for one that breaks a promise.

KUBEHOSTS_HISTORIES is the number of histories for each seed, and KUBEHOSTS_SEEDS a list with commas.
"""

import os

import hypothesis
import pytest
from hypothesis.stateful import run_state_machine_as_test

from tests.simulation.machine import Simulation
from tests.simulation.referee import TALLY


def search(histories, seed, shrinks=True):
    """Raise BrokenPromiseError if one of this many histories breaks a promise."""
    phases = [hypothesis.Phase.generate, *([hypothesis.Phase.shrink] if shrinks else [])]
    settings = hypothesis.settings(
        max_examples=histories,
        stateful_step_count=40,
        deadline=None,
        database=None,
        phases=phases,
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    run_state_machine_as_test(hypothesis.seed(seed)(lambda: Simulation()), settings=settings)


@pytest.mark.parametrize("seed", os.environ.get("KUBEHOSTS_SEEDS", "1,2").split(","))
def test_no_history_breaks_a_promise(seed):
    TALLY.clear()

    search(int(os.environ.get("KUBEHOSTS_HISTORIES", 100)), int(seed))

    print(dict(TALLY))
    # A search that never gets this far proves nothing.
    reached = ("scale passed", "scale failed", "audit passed", "name_in_use", "move_waits", "node_has_followed")
    assert [what for what in reached if not TALLY[what]] == []
