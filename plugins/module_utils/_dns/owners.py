# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Who would undo an edit of CoreDNS's ConfigMap, and what to set there instead."""

from __future__ import annotations

import re
from typing import NamedTuple, Sequence

from .._distros.table import KUBEADM, Distribution
from . import kubespray
from .kube_system import ConfigMap, Pod

_LOOKUP = "lookup('kubehosts.cluster.table')"
_STANZA = f"put the rows of {_LOOKUP} in a hosts stanza that ends in fallthrough,"


class Owner(NamedTuple):
    name: str
    remedy: str


# Each with a pattern for a label or annotation as KEY=VALUE, or for a field manager as manager=NAME.
_TOOLS = (
    ("Argo CD", r"argocd\.argoproj\.io/|manager=argocd", "its repository"),
    ("Flux", r"\w+\.toolkit\.fluxcd\.io/name=|manager=(kustomize|helm)-controller", "its repository"),
    ("Fleet", r"objectset\.rio\.cattle\.io/", "its repository"),
    ("Helm", r"meta\.helm\.sh/|app\.kubernetes\.io/managed-by=Helm", "the chart's value `servers`"),
    ("The add-on manager", r"addonmanager\.kubernetes\.io/mode=Reconcile", "its manifest"),
    ("An operator", r"owner=", "the resource that owns the ConfigMap"),
)
KUBESPRAY = Owner(
    "Kubespray",
    f'set dns_etchosts: "{{{{ {_LOOKUP} }}}}" in group_vars/all, keeping any lines that it has now, '
    "then run Kubespray's cluster.yml with --tags coredns",
)


def owner(
    distribution: Distribution, config: ConfigMap, pods: Sequence[Pod], kubespray_inventory: bool
) -> Owner | None:
    """Return who would undo an edit of the ConfigMap, if anyone would."""
    if distribution.coredns_rule:
        return Owner(distribution.name, distribution.coredns_rule.format(rows=f"the rows of {_LOOKUP}"))
    signs = _signs(config)
    for name, pattern, place in _TOOLS:
        if any(re.match(pattern, sign) for sign in signs):
            return Owner(name, f"{_STANZA} in {place}")
    # KubeKey sets the same label, and never renders the ConfigMap again.
    by_kubespray = kubespray_inventory or any(pod.annotations.get("createdby") == "kubespray" for pod in pods)
    if distribution is KUBEADM and kubespray.has_label(config) and by_kubespray:
        return KUBESPRAY
    return None


def _signs(config: ConfigMap) -> list[str]:
    """Return its labels, annotations, field managers and owners, in the form that _TOOLS matches."""
    metadata = config.metadata
    signs = [f"{key}={value}" for kind in ("labels", "annotations") for key, value in metadata.get(kind, {}).items()]
    signs += [f"manager={fields.get('manager')}" for fields in metadata.get("managedFields", ())]
    signs += [f"owner={reference.get('kind')}" for reference in metadata.get("ownerReferences", ())]
    return signs
