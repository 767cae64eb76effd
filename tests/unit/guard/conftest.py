"""The guard's loop in a thread, on files in a temp folder. It never sees a pod or systemd."""

import shutil
import threading
import time
import types

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard import health, unit
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.daemon import keeper, loop, watches
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.daemon.loop import Guard
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.install import GuardVisit
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.state import Store
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.table import Table
from ansible_collections.kubehosts.cluster.plugins.module_utils._nodefile.hosts_file import HostsFile
from ansible_collections.kubehosts.cluster.plugins.module_utils._nodefile.records import Desired

from tests.support import cluster_api
from tests.support.following import Cluster

TABLE = "10.0.0.1 cp1\n10.0.0.2 w1\n10.0.0.3 w2\n"


class ScratchNode:
    def __init__(self, root):
        self.root, self.hosts, self.store = root, root / "etc/hosts", Store(str(root / "state"))
        (root / "etc").mkdir()
        (root / "state").mkdir()
        self.hosts.write_text("127.0.0.1 localhost\n192.0.2.9 wiki\n")
        self.block = f"# BEGIN kubehosts cluster nodes\n{TABLE}# END kubehosts cluster nodes\n"
        self.is_control_plane = True
        self._guard = None

    def run(self, table=TABLE, check_mode=False, **fields):
        """Write as a run does that finds a guard."""
        desired = Desired(path=str(self.hosts), table=Table(table), **fields)
        desired = desired._replace(control_plane=desired.control_plane or self.is_control_plane)
        visit = GuardVisit(HostsFile(desired, check_mode, root=str(self.root)), store=self.store)
        visit.write()
        return visit

    def audit(self, table=TABLE, acknowledge=False):
        """Return the details of what a run says about the guard's status and repairs, by kind."""
        hosts = HostsFile(Desired(path=str(self.hosts), table=Table(table)), audit=True, root=str(self.root))
        hosts.update()
        found = {}
        about_status = health.about_status(self.store.status(), after_write=False, audit=True)
        for finding in (*about_status, *health.about_repairs(self.store, hosts, acknowledge)):
            found[finding.kind] = f"{found.get(finding.kind, '')} {finding.detail}".lstrip()
        return found

    def start(self, **options):
        self._guard, looked = Guard(self.store, str(self.root), **options), threading.Event()
        self._thread = threading.Thread(target=self._guard.run, args=(looked.set,))
        self._thread.start()
        assert looked.wait(30)

    def stop(self):
        if self._guard:
            self._guard.stop()
            self._thread.join()
        self._guard = None

    def text(self):
        try:
            return self.hosts.read_text()
        except FileNotFoundError:
            return ""

    def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, f"{self.text()}\n{self.store.status()}"
            time.sleep(0.005)

    def until_settled(self):
        self.until(lambda: self.store.read("hosts") == self.text().encode() and self.store.status().file_right)

    def until_repairs(self, number):
        self.until(lambda: self.store.status().repairs >= number)


@pytest.fixture
def make_node(tmp_path, monkeypatch):
    monkeypatch.setattr(keeper, "UNFINISHED_SECONDS", 0.05)
    # It would walk all of pytest.
    monkeypatch.setattr(loop, "gc", types.SimpleNamespace(collect=int))
    monkeypatch.setattr(unit, "has_systemd", lambda: True)
    monkeypatch.setattr(unit, "install", lambda *_, **__: "")
    monkeypatch.setattr(unit, "uninstall", lambda store, _folders: shutil.rmtree(store.folder))
    made = []

    def make(name=""):
        (tmp_path / name).mkdir(exist_ok=True)
        made.append(ScratchNode(tmp_path / name))
        return made[-1]

    yield make
    for node in made:
        node.stop()


@pytest.fixture
def node(make_node):
    return make_node()


@pytest.fixture
def cluster(tmp_path, make_node, monkeypatch):
    monkeypatch.setattr(watches, "_LONGEST_PAUSE", 0.1)
    with cluster_api.serving(tmp_path) as api:
        made = Cluster(api, make_node)
        yield made
        for node in made.nodes:
            node.stop()
