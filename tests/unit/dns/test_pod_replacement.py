"""A Corefile without `reload`, whose pods keep the text that they started with."""

import itertools

import pytest

from tests.support.corefiles import block
from tests.support.dns_cluster import PODS, TABLE, kinds, pod

NO_RELOAD = block().replace("    reload\n", "")


@pytest.fixture
def cluster(cluster):
    cluster.edit(NO_RELOAD)
    cluster.stuck = dict.fromkeys(PODS, NO_RELOAD)
    cluster.new_pods_start, cluster.writes_until_killed = True, -1
    addresses = (f"10.244.1.{number}" for number in itertools.count(1))

    def act_as_replica_set():
        owned = [one for one in cluster.pods if "pod-template-hash" in one["metadata"]["labels"]]
        if len(owned) > 2:
            cluster.pods.remove(owned[-1])
        elif len(owned) < 2:
            cluster.pods.append(pod(address := next(addresses)))
            cluster.stuck[address] = cluster.corefile if cluster.new_pods_start else None
        assert len(answering(cluster)) >= 2
        cluster.writes_until_killed -= 1
        if cluster.writes_until_killed == 0:
            raise KeyboardInterrupt

    cluster.after_pod_write = act_as_replica_set
    return cluster


def answering(cluster):
    return [text for one in cluster.serving() if (text := cluster.stuck[one["metadata"]["name"]])]


def test_each_pod_is_replaced_while_two_answer_and_a_rerun_replaces_none(cluster):
    assert (cluster.run(check=True).changed, len(cluster.stuck)) == (True, 2)
    assert cluster.run().findings == []
    assert (answering(cluster), len(cluster.pods)) == ([cluster.corefile] * 2, 2)
    assert (cluster.run().findings, len(cluster.stuck)) == ([], 4)
    assert (cluster.run("", present=False).findings, answering(cluster)) == ([], [NO_RELOAD] * 2)


def test_if_a_new_pod_does_not_start_the_old_ones_stay_and_our_change_is_undone(cluster):
    cluster.new_pods_start = False
    assert (kinds(cluster.run()), cluster.corefile) == (["dns_failed"], NO_RELOAD)
    assert [one["metadata"]["labels"] for one in cluster.pods] == [
        pod(address)["metadata"]["labels"] for address in PODS
    ]


@pytest.mark.parametrize("writes", range(2, 9))
def test_the_next_run_finishes_a_roll_that_was_killed(cluster, writes):
    cluster.run()
    fewer, cluster.writes_until_killed = TABLE.replace("192.0.2.3 n3\n", ""), writes
    with pytest.raises(KeyboardInterrupt):
        cluster.run(fewer)

    assert cluster.run(fewer).findings == []
    assert (answering(cluster), len(cluster.pods)) == ([cluster.corefile] * 2, 2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda one: one["metadata"]["labels"].pop("pod-template-hash"), "belongs to no Deployment"),
        (lambda one: one["spec"]["containers"][0].pop("readinessProbe"), "has no readiness probe"),
    ],
)
def test_pods_that_cannot_be_replaced_safely_are_refused_before_any_write(cluster, change, cause):
    change(cluster.pods[0])
    (finding,) = cluster.run().findings
    assert (finding.kind, cause in finding.detail, cluster.writes) == ("dns_refused", True, [])
