"""Whether a Node has room for its pods, by the way that Kubernetes adds their requests up."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._control.room import (
    shortages,
    this_machine,
    thousandths,
)
from hypothesis import given, seed, settings
from hypothesis import strategies as st

GIB = 1024**3 * 1000
MACHINE = {"cpu": 4000, "memory": 7 * GIB}
NODE = {
    "status": {
        "capacity": {"cpu": "4", "memory": "8Gi", "hugepages-2Mi": "1Gi", "pods": "2"},
        "allocatable": {"cpu": "3", "memory": "6Gi", "hugepages-2Mi": "1Gi", "pods": "2", "example.com/gpu": "0"},
    }
}


def asking(**requests):
    return {"resources": {"requests": requests}}


def pod(*containers, **spec):
    return {"spec": {"containers": containers, **spec}}


def sidecar(**requests):
    return {"restartPolicy": "Always", **asking(**requests)}


@pytest.mark.parametrize(
    ("pods", "short"),
    [
        ([pod(asking(cpu="2", memory="6Gi")), pod(asking(cpu="1000m"), {})], []),
        ([pod(asking(cpu="2")), pod(asking(cpu="1"), asking(cpu="1m"))], ["cpu"]),
        ([pod(), pod(), pod()], ["pods"]),
        ([pod(asking(**{"example.com/gpu": "1", "example.com/unlisted": "1"}))], ["example.com/gpu"]),
        ([pod(asking(cpu="3"), overhead={"cpu": "1m"})], ["cpu"]),
        ([pod(asking(cpu="1"), **asking(cpu="4"))], ["cpu"]),
        ([pod(asking(cpu="3"), initContainers=[asking(cpu="3")])], []),
        ([pod(asking(cpu="3"), initContainers=[sidecar(cpu="1")])], ["cpu"]),
        ([pod(initContainers=[asking(cpu="3"), sidecar(cpu="1")])], []),
        ([pod(initContainers=[sidecar(cpu="1"), asking(cpu="3")])], ["cpu"]),
    ],
)
def test_requests_are_held_against_what_is_allocatable(pods, short):
    assert shortages(pods, NODE, MACHINE) == short


@pytest.mark.parametrize(
    ("machine", "short"),
    [({"cpu": 3000}, ["cpu"]), ({"memory": 6 * GIB}, ["memory"]), ({"cpu": 64_000, "memory": 64 * GIB}, [])],
)
def test_what_the_machine_has_lost_since_kubelet_started_is_no_room(machine, short):
    assert shortages([pod(asking(cpu="3", memory="6Gi"))], NODE, {**MACHINE, **machine}) == short


def test_this_machine_has_whole_cpus_and_some_memory():
    machine = this_machine()

    assert machine["cpu"] in range(1000, 10**7, 1000)
    assert GIB // 8 < machine["memory"] < GIB * 100_000


@pytest.mark.parametrize(
    ("quantity", "amount"),
    [("250m", 250), ("1.5Gi", 3 * GIB // 2), ("1e3", 10**6), ("1E", 10**21), ("1n", 1), ("0", 0)],
)
def test_a_quantity(quantity, amount):
    assert thousandths(quantity) == amount


@seed(1)
@settings(database=None, max_examples=50)
@given(
    st.integers(0, 10**6), st.sampled_from(["m  1000", " k 1000", "k M 1000", " Ki 1024", "Mi Gi 1024", "Pi Ei 1024"])
)
def test_each_suffix_is_a_step_above_the_one_before(number, step):
    smaller, larger, factor = step.split(" ")

    assert thousandths(f"{number}{larger}") == thousandths(f"{number * int(factor)}{smaller}")
