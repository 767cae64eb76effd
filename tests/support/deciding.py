"""Decisions from plain lines, without a run."""

from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.cluster_node import ClusterNode
from ansible_collections.kubehosts.cluster.plugins.module_utils._nodefile.records import Witness
from ansible_collections.kubehosts.cluster.plugins.module_utils._visit.answers import ApiState, ClusterView
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._decision.decide import decide
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._decision.observed import Observed


def node(name, *addresses, ready=True, **fields):
    return ClusterNode(name, ready, [("InternalIP", address) for address in addresses], **fields)


def decided(made, old="", nodes=(), api=ApiState.UP, **observed):
    """Decide on a plan, where the one control plane that was asked has the lines `old`."""
    view = ClusterView(api, nodes=list(nodes), witness=Witness(old, has_block=bool(old)))
    return decide(made.draft, Observed({"cp": view}, **observed))
