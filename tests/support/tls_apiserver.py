"""A scripted apiserver on loopback, for what the lab's cluster is too small or too healthy to show."""

import datetime
import http.server
import json
import os
import ssl
import threading
from unittest import mock
from urllib.parse import parse_qs, urlsplit

from ansible_collections.kubehosts.cluster.plugins.module_utils._control import (
    cluster_info,
)
from ansible_collections.kubehosts.cluster.plugins.module_utils._control.apiserver import Apiserver
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.detect import Installation
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.table import UNKNOWN
from ansible_collections.kubehosts.cluster.plugins.module_utils._system.processes import Process
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


def issue(folder, name, authority=None):
    """Write NAME.crt and NAME.key. With no authority, the certificate is one."""
    key, subject = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={name}")
    issuer, signer = authority or (subject, key)
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day)
        .add_extension(x509.BasicConstraints(ca=authority is None, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
        .sign(signer, hashes.SHA256())
    )
    (folder / f"{name}.crt").write_bytes(certificate.public_bytes(PEM))
    private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / f"{name}.key").write_bytes(private)
    return subject, key


def node(name, address=None, *labels):
    addresses = [{"type": "Hostname", "address": name}, *[{"type": "InternalIP", "address": address}] * bool(address)]
    return {"metadata": {"name": name, "labels": labels}, "status": {"addresses": addresses}}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if "/silent" in url.path:
            self.server.closing.wait()
            return
        # The last of a path's answers is given from then on.
        answers = self.server.answers.get(url.path) or [(200, self.usual(url))]
        status, body = answers.pop(0) if len(answers) > 1 else answers[0]
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", body)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def usual(self, url):
        if "/proxy/" in url.path:
            return {"node": {"nodeName": url.path.split("/")[4]}}
        if url.path != "/api/v1/nodes":
            return {}
        query = parse_qs(url.query)
        nodes = [one for one in self.server.nodes if {*query.get("labelSelector", ())} <= {*one["metadata"]["labels"]}]
        start = int(query.get("continue", ["0"])[0])
        end = start + int(query["limit"][0])
        return {"items": nodes[start:end], "metadata": {"continue": str(end)} if end < len(nodes) else {}}

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128


def serving(tmp_path):
    authority = issue(tmp_path, "ca")
    issue(tmp_path, "admin", authority)
    config = {
        "clusters": [{"cluster": {"certificate-authority": "ca.crt"}}],
        "users": [{"user": {"client-certificate": "admin.crt", "client-key": "admin.key"}}],
    }
    (tmp_path / "config").write_text(json.dumps(config))
    server = Server(("127.0.0.1", 0), Handler)
    server.closing = threading.Event()

    def start(name="kubernetes.default.svc", nodes=(), answers=()):
        server.answers = dict(answers)
        issue(tmp_path, name, authority)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / f"{name}.crt", tmp_path / f"{name}.key")
        context.load_verify_locations(tmp_path / "ca.crt")
        context.verify_mode = ssl.CERT_REQUIRED
        server.socket, server.nodes = context.wrap_socket(server.socket, server_side=True), list(nodes)
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        return server.server_address[1]

    yield start
    server.closing.set()
    server.shutdown()
    server.server_close()


def apiserver(port, *flags, distribution=UNKNOWN):
    process = Process(os.getpid(), 0, "kube-apiserver", (f"--secure-port={port}", *flags))
    return Apiserver(process, Installation(distribution, []))


def sign_in(folder, port):
    return apiserver(port).sign_in(str(folder / "config")).api


def ask(folder, port, **query):
    # The made-up Nodes must not be looked up in this machine's DNS, or dialled.
    with mock.patch.object(cluster_info, "without_old_connections", lambda checks, *_: checks):
        return cluster_info.ask(apiserver(port), cluster_info.Query(str(folder / "config"), **query))
