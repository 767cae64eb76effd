"""Guards on scratch nodes that follow a table in an API on loopback."""

import json

from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard import cluster_table
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.account import Objects
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.next_revision import StoreRequest
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.state import ACCESS, Access, encoded
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.table_store import store_table
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.table import Table
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.client import Api, Client
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.kubeconfig import Credentials

from tests.support.hosts_files import put
from tests.support.node_api import node as api_node

FOLLOWED = "# BEGIN kubehosts followed Nodes\n{}# END kubehosts followed Nodes\n"


def table(*numbers):
    return "".join(f"10.0.0.{number} n{number}\n" for number in numbers)


SIX = table(1, 2, 3, 4, 5, 6)


def problem(node, part="table"):
    return node.store.status().problems.get(part, "")


class Cluster:
    def __init__(self, api, make_node):
        self.api, self._make_node, self.nodes = api, make_node, []
        self.admin = Api(Client(Credentials("", api.ca, token=api.token)), "127.0.0.1", api.port)
        self.patterns = []

    def add(self, control_plane=False, lines=SIX, joined=True, **fields):
        node = self._make_node(f"node{len(self.nodes)}")
        node.is_control_plane = control_plane
        self.patterns = fields.get("follow_nodes", self.patterns)
        node.run(lines, follow_cluster=True, **fields)
        if control_plane:
            node.store.write(ACCESS, encoded(Access("127.0.0.1", self.api.port, self.api.ca.decode(), self.api.token)))
        if joined:
            self.give_kubeconfig(node)
        node.start()
        self.nodes.append(node)
        return node

    def give_kubeconfig(self, node, server=None, user=None):
        kubeconfig = self.api.kubeconfig(user)
        kubeconfig["clusters"][0]["cluster"].update({"server": server} if server else {})
        put(node.root / "etc/kubernetes/new", json.dumps(kubeconfig)).rename(node.root / "etc/kubernetes/kubelet.conf")

    def request(self, text, load_balancer="", **fields):
        """Return what a run would ask for that has seen the cluster as it is now."""
        config_map = self.api.objects.get(cluster_table.PATH)
        try:
            seen = cluster_table.read(config_map)
        except Error:
            seen = cluster_table.StoredTable()
        followed = "".join(line for line in seen.table.followed.splitlines(keepends=True) if line not in text)
        new = Table(text, load_balancer=load_balancer, followed=followed, patterns=self.patterns)
        nodes_have = max((node.store.status().revision for node in self.nodes), default=0)
        return StoreRequest(new, seen.revision.number, seen.table.followed, nodes_have)._replace(**fields)

    def store(self, text, **fields):
        return store_table(Objects(self.admin), self.request(text, **fields))

    def stored(self):
        return cluster_table.read(self.api.objects.get(cluster_table.PATH))

    def join(self, name, address, **fields):
        self.api.put(f"/api/v1/nodes/{name}", api_node(name, address, **fields))

    def until_all_have(self, text, followed=""):
        ending = f"# BEGIN kubehosts cluster nodes\n{text}# END kubehosts cluster nodes\n"
        for node in self.nodes:
            node.until(lambda: node.text().endswith(ending + (followed and FOLLOWED.format(followed))))  # noqa: B023
            node.until(lambda: node.store.status().watches_table and not node.store.status().problems)  # noqa: B023
