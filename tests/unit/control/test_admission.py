"""Which pods a new kubelet would end, by the rules of Kubernetes' node affinity and tolerations."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._control.admission import misfits

NODE = {"metadata": {"name": "w1", "labels": {"disk": "ssd", "cores": "8", "empty": ""}}}


def pod(phase="Running", metadata=(), **spec):
    return {"metadata": {"namespace": "db", "name": "pg", **dict(metadata)}, "spec": spec, "status": {"phase": phase}}


def requiring(*terms):
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    return pod(affinity={"nodeAffinity": required})


def term(*requirements, kind="matchExpressions"):
    words = [requirement.split() for requirement in requirements]
    return {kind: [{"key": key, "operator": operator, "values": values} for key, operator, *values in words]}


@pytest.mark.parametrize(
    ("selector", "named"),
    [
        ({"disk": "ssd", "empty": ""}, []),
        ({"disk": "hdd"}, ["db/pg (its nodeSelector wants disk=hdd)"]),
        ({"disk": "ssd", "gone": ""}, ["db/pg (its nodeSelector wants gone=)"]),
    ],
)
def test_a_selector_needs_every_label(selector, named):
    assert misfits([pod(nodeSelector=selector)], NODE) == named


@pytest.mark.parametrize(
    ("terms", "fits"),
    [
        ([term("disk In hdd ssd")], True),
        ([term("gone In ssd")], False),
        ([term("disk NotIn ssd")], False),
        ([term("gone NotIn ssd")], True),
        ([term("empty Exists")], True),
        ([term("gone Exists")], False),
        ([term("empty DoesNotExist")], False),
        ([term("gone DoesNotExist")], True),
        ([term("cores Gt 7", "cores Lt 10")], True),
        ([term("cores Gt 8")], False),
        ([term("disk Lt 8")], False),
        ([term("gone Lt 8")], False),
        ([term("cores Near 8")], False),
        ([term("disk Exists", "gone Exists")], False),
        ([term("gone Exists"), term("disk Exists")], True),
        ([term("metadata.name In w1", kind="matchFields")], True),
        ([{**term("disk Exists"), **term("metadata.name In w2", kind="matchFields")}], False),
        ([{}], False),
    ],
)
def test_a_required_affinity_needs_one_whole_term(terms, fits):
    assert misfits([requiring(*terms)], NODE) == ([] if fits else ["db/pg (its required node affinity)"])


@pytest.mark.parametrize(
    ("effect", "toleration", "fits"),
    [
        ("NoSchedule", {"key": "other"}, True),
        ("NoExecute", {"key": "other", "operator": "Exists"}, False),
        ("NoExecute", {"operator": "Exists"}, True),
        ("NoExecute", {"key": "team", "value": "a", "tolerationSeconds": 300}, True),
        ("NoExecute", {"key": "team", "value": "b"}, False),
        ("NoExecute", {"key": "team", "operator": "Exists", "effect": "NoSchedule"}, False),
    ],
)
def test_only_a_taint_that_evicts_needs_a_toleration(effect, toleration, fits):
    node = {**NODE, "spec": {"taints": [{"key": "team", "value": "a", "effect": effect}]}}
    static = pod(metadata={"annotations": {"kubernetes.io/config.mirror": "hash"}})

    assert (not misfits([pod(tolerations=[toleration])], node), misfits([static], node)) == (fits, [])


def test_a_pods_own_label_for_another_system_counts():
    assert misfits([pod(metadata={"labels": {"kubernetes.io/os": "windows"}})], NODE)


def test_a_preference_and_a_pod_that_is_over_hold_nothing_up():
    gone = {"gone": "x"}
    preferred = {"preferredDuringSchedulingIgnoredDuringExecution": [{"preference": term("gone Exists")}]}
    pods = [
        pod(affinity={"nodeAffinity": preferred}),
        pod("Succeeded", nodeSelector=gone),
        pod("Failed", nodeSelector=gone),
        pod(metadata={"deletionTimestamp": "now"}, nodeSelector=gone),
    ]

    assert misfits(pods, NODE) == []
