"""Queries through the API, against a server on loopback that forwards a port as kubelet does."""

import http.client
import http.server
import socket
import struct
import threading

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.query import ForwardedServer, Reply
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.client import Api, Client

BINARY, CONTINUATION, CLOSE, PING, PONG, FINAL = 0x2, 0x0, 0x8, 0x9, 0xA, 0x80
LONG_NAME = ".".join(["n" * 60] * 3)
FOUND = Reply(frozenset({"192.0.2.1"}), "no address")


def frame(flags, payload):
    length = bytes([len(payload)]) if len(payload) < 126 else struct.pack("!BH", 126, len(payload))
    return bytes([flags]) + length + payload


def answer_to(query):
    """Return a reply with one address, after its length."""
    question = query[12:-11]
    record = b"\xc0\x0c" + struct.pack("!HHIH", 1, 1, 30, 4) + socket.inet_aton("192.0.2.1")
    reply = query[:2] + struct.pack("!5H", 0x8180, 1, 1, 0, 0) + question + record
    return struct.pack("!H", len(reply)) + reply


class Forwarder(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.close_connection = True
        self.server.paths.append(self.path)
        self.send_response(self.server.status)
        self.end_headers()
        if self.server.status != 101:
            self.wfile.write(b'{"message": "no"}')
            return
        port = struct.pack("<H", 53)
        self.wfile.write(frame(FINAL | BINARY, b"\0" + port) + frame(FINAL | BINARY, b"\1" + port))
        for _ in range(self.server.queries_per_connection):
            message = self.next_message()
            self.wfile.write(self.server.frames(answer_to(message[3:])))
        self.wfile.write(frame(FINAL | BINARY, b"\1the pod has gone") + frame(FINAL | CLOSE, b""))

    def next_message(self):
        flags, length = self.rfile.read(2)
        length = int.from_bytes(self.rfile.read(2), "big") if length & 0x7F == 126 else length & 0x7F
        mask = self.rfile.read(4)
        payload = bytes(byte ^ mask[index % 4] for index, byte in enumerate(self.rfile.read(length)))
        return self.next_message() if flags == FINAL | PONG else payload

    def log_message(self, *_):
        pass


class PlainClient(Client):
    def __init__(self):
        self._headers = {}

    def connect(self, address, port, timeout):
        return http.client.HTTPConnection(address, port, timeout=timeout)


@pytest.fixture
def api():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as server:
        server.paths, server.status, server.queries_per_connection = [], 101, 2
        server.frames = lambda data: frame(FINAL | BINARY, b"\0" + data)
        server.pod = ForwardedServer(Api(PlainClient(), *server.server_address), "/pods/dns", 53)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_connection_serves_until_it_is_closed_and_then_another_does(api):
    assert [api.pod.ask(name) for name in ("n1", LONG_NAME, "n3", "n4")] == [FOUND] * 4
    assert api.paths == ["/pods/dns/portforward?ports=53"] * 2


@pytest.mark.parametrize(
    "frames",
    [
        lambda data: b"".join(frame(FINAL | BINARY, b"\0" + bytes([byte])) for byte in data),
        lambda data: (
            frame(BINARY, b"\0" + data[:9]) + frame(FINAL | PING, b"?") + frame(FINAL | CONTINUATION, data[9:])
        ),
    ],
    ids=["a byte in each message", "one message around a ping"],
)
def test_a_reply_may_come_in_pieces(api, frames):
    api.frames = frames

    assert [api.pod.ask("n1"), api.pod.ask("n2")] == [FOUND] * 2
    assert len(api.paths) == 1


def test_a_pod_that_takes_no_connection_gives_nothing(api):
    api.queries_per_connection = 0

    assert api.pod.ask("n1") == Reply()


def test_the_apis_refusal_is_passed_on(api):
    api.status = 403

    assert str(api.pod.ask("n1")) == "nothing (the API forwards no port to it: HTTP 403, no)"
