"""Plans from plain dictionaries, without Ansible's inventory."""

from ansible_collections.kubehosts.cluster.plugins.plugin_utils._ansible.play_patterns import host_patterns
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.kinds import KINDS
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table import rows
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.cluster import Answers
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.planner import Planner, Vocabulary
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.selection import Inventory
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.values import Variables

from tools import reference

A, B, C = "192.0.2.1", "192.0.2.2", "192.0.2.3"
VARIABLES = {
    name for role in reference.ROLES for page in reference.role_spec(role).values() for name in page["options"]
}


def planner(hosts, groups=None, overrides=None):
    groups = {"all": list(hosts), **(groups or {})}
    inventory = Inventory(
        groups,
        lambda host: Variables(hosts[host]),
        host_patterns(groups),
        Variables(overrides or {}),
        lambda host: Variables(overrides or {}, hosts[host]),
    )
    return Planner(inventory, Vocabulary(VARIABLES, KINDS))


def plan(hosts, groups=None, overrides=None, services=None, nodes=None, answers=None, **options):
    """A host that has `ansible_facts` counts as gathered."""
    gathered = frozenset(host for host in hosts if "ansible_facts" in hosts[host])
    known = Answers(gathered, services, nodes or {}, **(answers or {}))
    return planner(hosts, groups, overrides).plan(known, **options)


def lines(*arguments, **options):
    made = plan(*arguments, **options)
    assert made.errors == []
    return rows.text([*made.hosts, *made.services, *made.load_balancer]).splitlines()


def errors(*arguments, **options):
    return "\n".join(f"{error.host}: {error.detail}" for error in plan(*arguments, **options).errors)


def warnings(*arguments, **options):
    return [found.detail for found in plan(*arguments, **options).findings if found.kind == "suspect_setting"]


def numbered(*names):
    """Give each host an address of its own."""
    return {name: {"ip": f"192.0.2.{number}"} for number, name in enumerate(names, 1)}
