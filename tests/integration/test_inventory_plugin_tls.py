"""The inventory plugin trusts the certificates that kubectl trusts, and no others."""

import base64
import ipaddress
import json
import threading
from datetime import UTC, datetime, timedelta

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._discovery.listing import NodeQuery, list_nodes
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.node_api import NodeApi, node

# Python is strict about certificates from 3.13 on, which the newest ansible-core runs on.
pytestmark = [pytest.mark.every_core, pytest.mark.smoke]
PEM = serialization.Encoding.PEM


class Certificate:
    """One with no keyUsage and no key identifiers, as MicroK8s long made its CA. With an address, it is a server's."""

    def __init__(self, name, issuer=None, address=None, days=1):
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.subject = x509.Name.from_rfc4514_string(f"CN={name}")
        issuer = issuer or self
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer.subject, self.subject, self.key.public_key(), 1, now - timedelta(days=9), now + timedelta(days=days)
        ).add_extension(x509.BasicConstraints(ca=address is None, path_length=None), critical=False)
        if address:
            names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address)), x509.DNSName(name)])
            builder = builder.add_extension(names, critical=False)
        self.pem = builder.sign(issuer.key, hashes.SHA256()).public_bytes(PEM)


ROOT = Certificate("root")
INTERMEDIATE = Certificate("intermediate", ROOT)


@pytest.fixture
def ask(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")

    def run(served, trusted, **cluster_settings):
        private_key = served.key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (tmp_path / "served.pem").write_bytes(served.pem + private_key)
        with NodeApi(tmp_path) as api:
            api.socket.context.load_cert_chain(tmp_path / "served.pem")
            api.nodes = [node("w1", "192.0.2.21")]
            kubeconfig = api.kubeconfig()
            cluster = {"server": kubeconfig["clusters"][0]["cluster"]["server"], **cluster_settings}
            if trusted:
                cluster["certificate-authority-data"] = base64.b64encode(trusted.pem).decode()
            kubeconfig["clusters"][0]["cluster"] = cluster
            (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
            threading.Thread(target=api.serve_forever, args=(0.02,)).start()
            try:
                return [
                    listed.claim.name for listed in list_nodes(NodeQuery(str(tmp_path / "kubeconfig"), None, None, 30))
                ]
            finally:
                api.shutdown()

    return run


@pytest.mark.parametrize("authority", [ROOT, INTERMEDIATE], ids=["root", "intermediate"])
def test_a_ca_without_key_usage_is_accepted(ask, authority):
    assert ask(Certificate("api", authority, "127.0.0.1"), authority) == ["w1"]


def test_without_a_ca_the_systems_are_used(ask, tmp_path, monkeypatch):
    (tmp_path / "system.pem").write_bytes(ROOT.pem)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "system.pem"))

    assert ask(Certificate("api", ROOT, "127.0.0.1"), None) == ["w1"]
    with pytest.raises(Error, match="is not trusted"):
        ask(Certificate("api", ROOT, "127.0.0.1"), Certificate("the cluster's own"))


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
@pytest.mark.parametrize(
    ("trusted", "setting"), [(ROOT, {"tls-server-name": "api"}), (None, {"insecure-skip-tls-verify": True})]
)
def test_the_kubeconfigs_own_settings_still_hold(ask, trusted, setting):
    assert ask(Certificate("api", ROOT, "192.0.2.1"), trusted, **setting) == ["w1"]


@pytest.mark.parametrize(
    "served",
    [
        Certificate("api", Certificate("root"), "127.0.0.1"),
        Certificate("api", ROOT, "192.0.2.1"),
        Certificate("api", ROOT, "127.0.0.1", days=-1),
    ],
    ids=["another CA", "another address", "expired"],
)
def test_verification_is_still_on(ask, served):
    with pytest.raises(Error, match=r"certificate of the API at .* is not trusted: .* Try the kubeconfig with kubectl"):
        ask(served, ROOT)
