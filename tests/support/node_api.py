"""An API on loopback that lists and watches Nodes over TLS, and can be made to fail."""

import base64
import contextlib
import datetime
import http.server
import ipaddress
import json
import os
import queue
import ssl
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

TOKEN = "not-for-any-log"


def node(name, *addresses, ready=True, labels=None, created="2026-01-01T00:00:00Z"):
    return {
        "metadata": {"name": name, "labels": labels or {}, "creationTimestamp": created, "resourceVersion": "1"},
        "status": {
            "addresses": [
                {"type": "Hostname", "address": "registry.example.test"},
                {"type": "ExternalIP", "address": "203.0.113.9"},
                *({"type": "InternalIP", "address": address} for address in addresses),
            ],
            "conditions": [{"type": "Ready", "status": str(ready)}],
        },
    }


def _certificate(path):
    """Write a self-signed certificate with its key, and return the certificate."""
    key, subject = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=api")
    now, day, pem = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1), serialization.Encoding.PEM
    public = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(pem)
    )
    path.write_bytes(public + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    return public


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        api, query = self.server, dict(parse_qsl(urlsplit(self.path).query))
        api.requests.append(query)
        status = 401 if self.headers["Authorization"] != f"Bearer {api.token}" else api.status(query)
        if status != 200:
            self.answer(status, {"message": "no {{ 6 * 7 }}\nway"})
        elif query.get("watch"):
            self.watch()
        else:
            start = int(query.get("continue", 0))
            end = start + int(query.get("limit", len(api.nodes)))
            more = {"continue": str(end)} if end < len(api.nodes) else {}
            self.answer(200, {"items": api.nodes[start:end], "metadata": {"resourceVersion": "1", **more}})

    def answer(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        if status == 429:
            self.send_header("Retry-After", str(self.server.retry_after))
        self.end_headers()
        self.wfile.write(data)

    def watch(self):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in iter(self.server.events.get, None):
            line = json.dumps(event).encode() + b"\n"
            self.wfile.write(b"%x\r\n%b\r\n" % (len(line), line))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


class NodeApi(http.server.ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.port, self.ca, self.token = self.server_address[1], _certificate(folder / "api.pem"), TOKEN
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "api.pem")
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.nodes, self.requests = [], []
        # What the open watch sends next. None ends it.
        self.events = queue.Queue()
        self.retry_after = 1
        self.status = lambda query: 200

    def kubeconfig(self, user=None, port=None):
        cluster = {
            "server": f"https://127.0.0.1:{port or self.port}",
            "certificate-authority-data": base64.b64encode(self.ca).decode(),
        }
        return {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user or {"token": TOKEN}}],
        }


@contextlib.contextmanager
def serving(folder):
    with NodeApi(folder) as api:
        threading.Thread(target=api.serve_forever, args=(0.02,)).start()
        try:
            yield api
        finally:
            api.events.put(None)
            api.shutdown()


def main(folder, *command):
    """Run a command beside an API that serves `nodes.json`, in the network namespace that this was started in."""
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with serving(Path(folder)) as api:
        api.nodes = json.loads(Path(folder, "nodes.json").read_text())
        Path(folder, "kubeconfig").write_text(json.dumps(api.kubeconfig()))
        return subprocess.run(command, env={**os.environ, "no_proxy": "*"}).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
