"""An API on loopback that stores any object with a resourceVersion, and lists and watches for many clients at once."""

import base64
import contextlib
import copy
import json
import threading
from urllib.parse import parse_qsl, urlsplit

from tests.support import node_api

_COLLECTIONS = ("/nodes", "/configmaps", "/secrets", "/pods")


class Handler(node_api.Handler):
    def do_GET(self):
        url, api = urlsplit(self.path), self.server
        query = dict(parse_qsl(url.query))
        if api.is_down:
            self.answer(503, {"message": "down"})
        elif query.get("watch"):
            self.stream(url.path, int(query["resourceVersion"]))
        elif url.path.endswith(_COLLECTIONS):
            with api.changed:
                items = [item for path, item in api.objects.items() if path.rpartition("/")[0] == url.path]
                self.answer(200, {"items": items, "metadata": {"resourceVersion": str(len(api.history))}})
        else:
            self.answer(200 if url.path in api.objects else 404, api.objects.get(url.path, {}))

    def write(self):
        api, path = self.server, urlsplit(self.path).path
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "null")
        with api.changed:
            if self.command == "POST":
                name = body["metadata"].setdefault("name", f"generated-{len(api.history)}")
                path = f"{path}/{name}"
                body |= (
                    {"data": {"token": api.encoded(api.token), "ca.crt": api.encoded(api.ca.decode())}}
                    if "secrets" in path
                    else {}
                )
            old = api.objects.get(path)
            if (
                self.command == "PUT"
                and old
                and old["metadata"]["resourceVersion"] != body["metadata"]["resourceVersion"]
            ):
                return self.answer(409, {})
            if (old is None) != (self.command == "POST"):
                return self.answer(409 if old else 404, {})
            api.put(path, None if self.command == "DELETE" else body)
            return self.answer(200, api.objects.get(path, {}))

    do_POST = do_PUT = do_PATCH = do_DELETE = write

    def stream(self, collection, position):
        api = self.server
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while not api.is_down:
            with api.changed:
                api.changed.wait_for(lambda: len(api.history) > position or api.is_down, 0.1)  # noqa: B023
                events, position = api.history[position:], len(api.history)
            for path, kind, item in events:
                if path.rpartition("/")[0] == collection:
                    line = json.dumps({"type": kind, "object": item}).encode() + b"\n"
                    self.wfile.write(b"%x\r\n%b\r\n" % (len(line), line))
        self.close_connection = True


class ClusterApi(node_api.NodeApi):
    def __init__(self, folder):
        super().__init__(folder)
        self.RequestHandlerClass = Handler
        self.objects, self.history, self.changed, self.is_down = {}, [], threading.Condition(), False

    def handle_error(self, *_):
        """A guard that stops hangs up."""

    @staticmethod
    def encoded(text):
        return base64.b64encode(text.encode()).decode()

    def put(self, path, item):
        """Store an object, or with None delete it."""
        with self.changed:
            kind, item = ("MODIFIED", item) if item is not None else ("DELETED", self.objects.pop(path))
            item = copy.deepcopy(item)
            metadata = {"name": path.rpartition("/")[2], "uid": "1", "resourceVersion": str(len(self.history) + 1)}
            item["metadata"] = {**item.get("metadata", {}), **metadata}
            if kind != "DELETED":
                self.objects[path] = item
            self.history.append((path, kind, item))
            self.changed.notify_all()

    def writes(self, path):
        return sum(written == path for written, _kind, _item in self.history)


@contextlib.contextmanager
def serving(folder):
    with ClusterApi(folder) as api:
        threading.Thread(target=api.serve_forever, args=(0.02,)).start()
        try:
            yield api
        finally:
            api.is_down = True
            api.shutdown()
