"""An API in memory, with CoreDNS pods that serve whatever their ConfigMap has."""

import copy
import json
from urllib.parse import unquote

from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.table import KUBEADM
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.kube_system import KubeSystem
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.publish import publish
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.query import Reply
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.records import DnsRequest
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.syntax import mappings
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.client import Answer, Api

from tests.support.corefiles import block

TABLE = "192.0.2.1 n1\n192.0.2.2 n2\n192.0.2.3 n3\n"
PODS = ("10.244.0.2", "10.244.0.3")


def kinds(result):
    return [finding.kind for finding in result.findings]


def pod(address, *arguments):
    spec = {"containers": [{"args": arguments, "readinessProbe": {}}], "volumes": [{"configMap": {"name": "coredns"}}]}
    status = {"podIP": address, "conditions": [{"type": "Ready", "status": "True"}]}
    labels = {"k8s-app": "kube-dns", "pod-template-hash": "abc"}
    return {"metadata": {"name": address, "labels": labels}, "spec": spec, "status": status}


class Cluster:
    def __init__(self):
        self.maps, self.workloads, self.reads, self.writes, self.caches = {}, {}, [], [], []
        self.pods = [pod(address) for address in PODS]
        # What a server has, if it does not follow the ConfigMap. None is silence.
        self.stuck = {}
        self.on_write = lambda name: None
        self.after_pod_write = lambda: None
        self.put("coredns", {"Corefile": block(), "other": "kept"})

    @property
    def corefile(self):
        return self.maps["coredns"]["data"]["Corefile"]

    def put(self, name, data, **metadata):
        version = self.maps.get(name, {}).get("metadata", {}).get("resourceVersion", 0) + 1
        self.maps[name] = {"metadata": {**metadata, "name": name, "resourceVersion": version}, "data": data}

    def edit(self, text, **metadata):
        self.put("coredns", {**self.maps["coredns"]["data"], "Corefile": text}, **metadata)

    def _get(self, path):
        self.reads.append(path)
        resource, name = path.split("/")[-2:]
        if "replaced" in path:
            found = {"items": [one for one in self.pods if unquote(path).split("=")[1] in one["metadata"]["labels"]]}
        elif "labelSelector" in path:
            found = {"items": self.caches if "nodelocaldns" in path else self.serving()}
        elif resource == "pods":
            found = next((one for one in self.pods if one["metadata"]["name"] == name), None)
        else:
            found = (self.maps if resource == "configmaps" else self.workloads).get(name)
        return Answer(200 if found else 404, json.dumps(found).encode())

    def serving(self):
        return [one for one in self.pods if "k8s-app" in one["metadata"]["labels"]]

    def send(self, method, _address, _port, path, _timeout, body):
        if method == "GET":
            return self._get(path)
        name = body["metadata"]["name"] if method != "DELETE" else path.rpartition("/")[2]
        if "/pods/" in path:
            self.pods = [body if one["metadata"]["name"] == name else one for one in self.pods]
            self.pods = [one for one in self.pods if one]
            self.after_pod_write()
        elif "/apps/" in path:
            self.writes.append(f"workload {name}")
            self.workloads[name] = body
        else:
            self.on_write(name)
            known = self.maps.get(name, {}).get("metadata", {}).get("resourceVersion")
            if (body.get("preconditions") or body["metadata"]).get("resourceVersion") != known:
                return Answer(409, b"conflict")
            self.writes.append(name)
            if method == "DELETE":
                del self.maps[name]
            else:
                self.maps[name] = copy.deepcopy(body)
                self.maps[name]["metadata"]["resourceVersion"] = (known or 0) + 1
        return Answer(200, b"{}")

    def ask(self, server, _port, name, _ipv6):
        text = self.stuck.get(server, self.corefile + self.maps["coredns"]["data"].get("hosts", ""))
        if text is None:
            return Reply()
        known = f"10.96.0.1 kubernetes.default.svc.cluster.local\n{text}"
        return Reply(mappings(known.encode()).get(name, frozenset()), "NXDOMAIN")

    def run(self, table=TABLE, distribution=KUBEADM, check=False, **request):
        self.reads.clear()
        self.writes.clear()
        request = DnsRequest(table=table, timeout=0.05, **request)
        return publish(KubeSystem(Api(self, "", 0)), distribution, request, check)[0]
