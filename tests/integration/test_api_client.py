"""Signing in to an apiserver: whom the client trusts, and which credentials serve."""

import json
import os
import subprocess
import sys

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._control import (
    cluster_info,
)
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.table import UNKNOWN
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi import kubeconfig
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.client import Client
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.kubeconfig import Credentials

from tests.support.tls_apiserver import apiserver, ask, issue
from tools.run_module import COLLECTIONS


def test_the_nodes_python_signs_in_with_no_proxy_and_no_file(serve, tmp_path):
    script = f"""
import resource
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi import client as _api
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi import kubeconfig as _kubeconfig
from ansible_collections.kubehosts.cluster.plugins.module_utils._control import cluster_info
from ansible_collections.kubehosts.cluster.plugins.module_utils._control import restart
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
print(_api.Client(_kubeconfig.load("config")).get("127.0.0.1", {serve()}, "/readyz", 30).status)
"""
    python = os.environ.get("KUBEHOSTS_NODE_PYTHON") or sys.executable
    env = {**os.environ, "PYTHONPATH": str(COLLECTIONS), "https_proxy": "http://127.0.0.1:1", "no_proxy": ""}

    assert subprocess.check_output([python, "-S", "-B", "-c", script], cwd=tmp_path, env=env, text=True) == "200\n"


@pytest.mark.parametrize(("name", "authority"), [("kubernetes.default.svc", "other"), ("some-kubelet", "ca")])
def test_only_an_apiserver_of_this_cluster_is_trusted(serve, tmp_path, name, authority):
    issue(tmp_path, "other")
    files = (tmp_path / file for file in (f"{authority}.crt", "admin.crt", "admin.key"))
    client = Client(Credentials("", *(file.read_bytes() for file in files)))

    answer = client.get("127.0.0.1", serve(name), "/readyz", 30)

    assert (answer.status, answer.distrusted) == (0, True)


FORBIDDEN = (403, {"kind": "Status", "message": "forbidden"})


@pytest.mark.parametrize("given", [True, False])
def test_a_kubeconfig_with_only_a_credential_plugin_is_passed_over(serve, tmp_path, given):
    plugin = tmp_path / "plugin"
    config = json.loads((tmp_path / "config").read_text())
    plugin.write_text(json.dumps({**config, "users": [{"user": {"exec": {"command": "kubelogin"}}}]}))
    distribution = UNKNOWN._replace(name="some", kubeconfigs=(str(plugin), str(tmp_path / "config")))

    access = apiserver(serve(), distribution=distribution).sign_in(str(plugin) if given else None)

    assert access.api.readiness() == ""
    assert access.notes == [
        f"{plugin} is not usable: it has no client certificate and no token, and credential plugins are not run. "
        f"{tmp_path}/config is used instead."
    ]


def test_credentials_for_services_alone_still_give_those(serve, tmp_path):
    service = (200, {"spec": {"clusterIP": "192.0.2.5"}})
    port = serve(answers={"/api/v1/nodes": [FORBIDDEN], "/api/v1/namespaces/a/services/b": [service]})

    info = ask(tmp_path, port, nodes=True, services=[cluster_info.Service("a", "b")])

    assert (info.available, info.services[0].cluster_ips, len(info.notes)) == (True, ["192.0.2.5"], 1)
    assert not ask(tmp_path, port, nodes=True).available


def test_a_kubelets_certificate_names_its_node(tmp_path):
    issue(tmp_path, "system:node:ip-1.internal", issue(tmp_path, "ca"))
    certificates = [(tmp_path / f"{name}.crt").read_bytes() for name in ("system:node:ip-1.internal", "ca")]

    assert [kubeconfig.Credentials("", b"", one).node_name() for one in certificates] == ["ip-1.internal", ""]
