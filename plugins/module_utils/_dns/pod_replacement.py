# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Roll CoreDNS's Deployment, for a Corefile without `reload`, so that no lookup fails.

The Deployment's own rollout may stop a pod before another is ready, and a pod without `lameduck` stops while the
Service still sends to it. So each pod first leaves its ReplicaSet, which starts another. Once that one gives the
names, the old pod leaves the Service, and is deleted when kube-proxy has had time to follow.
"""

from __future__ import annotations

import time
from typing import Sequence

from .._base.errors import Error
from .._system.processes import wait_until_clear
from . import answers
from .answers import Answers
from .corefile import refusal
from .interception import Pair
from .kube_system import COREDNS_APPS, KubeSystem, Pod

DRAIN_SECONDS = 5.0
_REPLICA_SET_LABEL = "pod-template-hash"
# It marks a pod that has left its ReplicaSet, and holds the label that takes it back.
_REPLACED_LABEL = "kubehosts.cluster/replaced"


def obstacle(pods: Sequence[Pod]) -> Error | None:
    """Return the refusal if these pods can't be replaced safely."""
    for pod in pods:
        if pod.labels.keys().isdisjoint((_REPLICA_SET_LABEL, _REPLACED_LABEL)):
            cause = "belongs to no Deployment"
        elif not pod.has_readiness_probe:
            cause = "has no readiness probe"
        else:
            continue
        problem = f"it has no reload, and the pod {pod.name} can't be replaced safely, since it {cause}"
        return refusal(problem, "add the line `reload` to the Corefile's server block, and restart CoreDNS once")
    return None


def finish_interrupted(kube_system: KubeSystem) -> None:
    """Give a pod that a killed run left outside its ReplicaSet back to it, or delete it if it serves no more."""
    for pod in kube_system.pods_matching(_REPLACED_LABEL):
        if "k8s-app" in pod.labels:
            _give_back(kube_system, pod, pod.labels[_REPLACED_LABEL])
            # The ReplicaSet must have dropped its spare pod before another leaves it.
            time.sleep(DRAIN_SECONDS)
        else:
            kube_system.delete_pod(pod)


def replace(kube_system: KubeSystem, asked: Answers, old: Sequence[Pod], wanted: Sequence[Pair], timeout: float) -> str:
    """Replace these pods one at a time. Return why a new pod did not come up; the old one then goes on serving."""
    for pod in old:
        known = {serving.name for serving in kube_system.pods(*COREDNS_APPS)}
        replica_set = pod.labels.get(_REPLICA_SET_LABEL) or pod.labels[_REPLACED_LABEL]
        if pod.name not in known:
            continue
        kube_system.set_on_pod(pod, "labels", {_REPLICA_SET_LABEL: None, _REPLACED_LABEL: replica_set})
        problem = _wait_for_new_pod(kube_system, asked, known, wanted, timeout)
        if problem:
            _give_back(kube_system, pod, replica_set)
            return f"the pod {pod.name} could not be replaced, because {problem}"
        # With no other label, it leaves the Service.
        kube_system.set_on_pod(pod, "labels", {**dict.fromkeys(pod.labels), _REPLACED_LABEL: replica_set})
        time.sleep(DRAIN_SECONDS)
        kube_system.delete_pod(pod)
    return ""


def _give_back(kube_system: KubeSystem, pod: Pod, replica_set: str) -> None:
    # The ReplicaSet then has one pod too many, and deletes one that is not ready first.
    kube_system.set_on_pod(pod, "labels", {_REPLICA_SET_LABEL: replica_set, _REPLACED_LABEL: None})


def _wait_for_new_pod(
    kube_system: KubeSystem, asked: Answers, known: set[str], wanted: Sequence[Pair], timeout: float
) -> str:
    """Wait until a pod that is not among the known ones gives the names. Return why none did, or nothing."""

    def problem() -> str:
        try:
            new = [pod for pod in kube_system.pods(*COREDNS_APPS) if pod.name not in known]
        except Error as error:
            return str(error)
        if not new:
            return "no new pod appeared"
        return asked.health_problem(new) or asked.missing_names(new, wanted)

    return wait_until_clear(problem, timeout, answers.POLL_SECONDS)
