"""The product's own functions, driven over the model's files and an API in memory, with no Ansible and no threads.

A run is a generator that yields after each step that changes anything, so that it can be stopped or overtaken there.
"""

import contextlib
import functools
import json
import types
from pathlib import Path
from unittest import mock

from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.finding import Finding
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.records import to_wire, unpacked
from ansible_collections.kubehosts.cluster.plugins.module_utils._control.records import ClusterInfo, KubeletCheck
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.detect import NodeKind
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard import applying, cluster_table, table_store
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.account import Objects
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.daemon.mending import mend
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.next_revision import StoreRequest, StoreResult
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.state import STATE, GuardResult, States
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.block import checksum_of_blocks, make_marker
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.claims import Claim
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.followed import followed_names
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.table import Revision, Wants
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.client import Answer as ApiAnswer
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.cluster_node import ClusterNode
from ansible_collections.kubehosts.cluster.plugins.module_utils._nodefile.hosts_file import HostsFile
from ansible_collections.kubehosts.cluster.plugins.module_utils._nodefile.records import Desired, Witness
from ansible_collections.kubehosts.cluster.plugins.module_utils._safefile.rewrite import Rewritten
from ansible_collections.kubehosts.cluster.plugins.module_utils._visit.answers import ApiState, ClusterView, Machine
from ansible_collections.kubehosts.cluster.plugins.module_utils._visit.records import NodeResult, Stage
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._ansible.errands import Answer, Errands
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._ansible.progress import Progress
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._ansible.run_folder import RunFolder, Shelf
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._ansible.running import record
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.report import make_report
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.run import Log, Purpose, TaskResult
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.visits import (
    decision_for,
    desired_for,
    is_due_again,
    with_visit,
)
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.cluster import Answers
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.plan import (
    Brief,
    Intent,
    Playbook,
    Scope,
    memberships,
)
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.settings import node_options
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.values import Variables

from tests.simulation import model
from tests.support import planning

# No such file exists, so nothing of this machine is read.
PATH = "/nonexistent/hosts"
STAGES = {"scale": [Stage.WRITE, Stage.VERIFY], "audit": [Stage.VERIFY], "uninstall": [Stage.WRITE]}


class MemoryApi:
    """Stores any object, with the compare-and-swap of the real one."""

    def __init__(self):
        self.objects = {}
        self._writes = 0

    def send(self, method, path, body=None):
        if method == "POST":
            path = f"{path}/{body['metadata']['name']}"
        stored = self.objects.get(path)
        if "?" in path:
            return ApiAnswer(200, b'{"items": []}')
        if (stored is None) != (method == "POST"):
            return ApiAnswer(409 if stored else 404, b"")
        if method == "PUT" and body["metadata"]["resourceVersion"] != stored["metadata"]["resourceVersion"]:
            return ApiAnswer(409, b"")
        if method == "DELETE":
            del self.objects[path]
        elif method != "GET":
            self._writes += 1
            stored = {**body, "metadata": {**body["metadata"], "resourceVersion": str(self._writes)}}
            self.objects[path] = stored
        return ApiAnswer(200, json.dumps(stored).encode())

    def get(self, path):
        return self.send("GET", path)

    @property
    def config_map(self):
        return self.objects.get(cluster_table.PATH)

    def stored(self):
        with contextlib.suppress(Error):
            return cluster_table.read(self.config_map)
        return None


class MemoryFolder(RunFolder):
    def __init__(self):
        super().__init__(Path(PATH))
        self._values = {}
        self._logs = {}

    def get(self, shelf, key=""):
        return self._values.get((shelf, key))

    def set(self, shelf, value, key=""):
        self._values[shelf, key] = json.loads(json.dumps(value))

    def store(self, plan):
        """Other tests send the plan through JSON. Here that would take most of the time."""
        self._plan = plan
        self._brief = None

    def plan(self):
        return self._plan

    def brief(self):
        self._brief = self._brief or Brief.of(self._plan)
        return self._brief

    def _set_log(self, host, results):
        self._logs[host] = Log(results)

    def log(self, host):
        return self._logs.get(host, Log())


def visit(machine, desired, writes, check_mode=False, has_kubelet=False):
    """Do on a machine what the program `visit` does, less pods and systemd."""
    desired = desired._replace(path=PATH, system=False).on_node(machine.is_control_plane, has_kubelet)
    earlier = machine.guard
    settings = applying.settings_after(desired, earlier and earlier.settings)
    hosts = HostsFile(desired, check_mode, audit=not writes)
    hosts.take_lines_from(lambda in_file: applying.visited(desired, settings, earlier, in_file)[1], True)
    hosts.update(lambda _path, job, _dry: Rewritten(machine.file, job.edit(machine.file)))
    block = applying.visited(desired, settings, earlier, hosts.lines_in(machine.file))[0] if settings else None
    file = hosts.result()
    follows_cluster = bool(settings and settings.follow_cluster)
    witness = (earlier.witness() if earlier else file.witness)._replace(
        lines=file.witness.lines, followed="", follows_cluster=follows_cluster
    )
    guard = GuardResult(
        follows=bool(settings and settings.follow_nodes),
        followed=followed_names(hosts.splice.data),
        follows_cluster=follows_cluster,
        followed_cluster=bool(earlier and earlier.settings.follow_cluster),
        needs_table=follows_cluster,
    )
    changed = writes and (file.changed or block != earlier)
    if writes and not check_mode:
        machine.file, machine.last_good, machine.guard = hosts.splice.data, hosts.splice.data, block
    return NodeResult(file=file._replace(witness=witness, changed=changed), guard=guard)


def prepare_image(machine, api_address):
    extra = f"{api_address} {model.API_NAME}\n"
    visit(machine, Desired(guard=True, follow_cluster=True, wants=Wants(extra=extra)), writes=True)


def guard_turn(world, api, machine):
    """Have a machine's guard look once, and on a control plane hand on the followed Nodes."""
    if not (machine.guard and machine.is_on):
        return
    # Without a kubelet's certificate it reads nothing.
    is_connected = world.can_be_asked and world.node_on(machine) is not None
    stored = api.stored() if is_connected else None
    nodes = _nodes_view(world) if is_connected and machine.is_control_plane else None
    if machine.guard.has_followed_nodes:
        machine.guard = applying.reconcile(machine.guard, stored, nodes).block
    machine.file = mend(machine.file, States({STATE: machine.guard}, {}), machine.last_good, "/nonexistent").content
    machine.last_good = machine.file
    if stored and nodes and applying.may_publish(machine.guard, stored):
        new = applying.with_followed_nodes(stored, nodes, machine.guard.following.revision)
        if new != stored:
            api.send("PUT", cluster_table.PATH, new.followed_in(api.config_map))


def _nodes_view(world):
    nodes = world.nodes.values()
    claims = [Claim(node.name, (node.address,), node.is_ready, f"{node.created:09}") for node in nodes]
    return applying.NodesView(claims, world.version, frozenset(world.nodes))


def awaits_a_run(api, machine):
    """Whether a guard need not have the stored table: it follows none, or has lines from a later run."""
    following = machine.guard and machine.guard.following
    stored = api.stored()
    if not (following and stored):
        return True
    return bool(following.unstored or following.revision.number > stored.revision.number)


@functools.lru_cache(maxsize=2000)
def _plan(question):
    """Deriving the same inventory again and again would take most of the time."""
    hosts, answers, uninstalling = json.loads(question)
    groups = {
        "control_plane": [name for name in hosts if name in model.CONTROL_PLANES],
        "workers": [name for name in hosts if name not in model.CONTROL_PLANES],
    }
    return planning.planner(hosts, groups).plan(Answers(**answers), uninstalling=uninstalling)


@functools.lru_cache(maxsize=2000)
def _options(variables):
    return node_options(Variables(json.loads(variables)), [])


class Run:
    """One playbook's run. `report` is set when it has ended."""

    def __init__(self, world, api, playbook, inventory, limit=None, check_mode=False, clock=0, **variables):
        self.world, self.api, self.playbook, self.clock = world, api, playbook, clock
        self.inventory, self.variables, self.check_mode = inventory, variables, check_mode
        self.limit = list(limit or inventory.hosts)
        self.report = None
        self.visits_backwards = False
        self._hosts = {name: {**inventory.settings, **own, **variables} for name, own in inventory.hosts.items()}
        self._folder = MemoryFolder()
        self._errands = Errands(self._folder)
        self._progress = Progress(self._folder, self._derive)
        self._steps = self._all_steps()

    def step(self):
        """Take one step, and return the host and machine that it wrote, if any."""
        return next(self._steps, None)

    def machine_of(self, host):
        return self.world.machine_at(self._hosts[host]["ansible_host"])

    def _derive(self, answers, scope):
        return _plan(json.dumps([self._hosts, to_wire(answers), scope.playbook is Playbook.UNINSTALL]))

    def _all_steps(self):
        stages = STAGES[self.playbook]
        scope = Scope(Playbook(self.playbook), stages, self.limit, check_mode=self.check_mode)
        self._progress.begin(scope, [name for name in self._hosts if name in model.CONTROL_PLANES])
        yield from self._advance(Intent.of(stages))
        hosts = self._folder.so_far().reachable
        for host in reversed(hosts) if self.visits_backwards else hosts:
            yield self._visit(host, stages, again=False)
        if self._folder.get(Shelf.NEWS):
            self._folder.set(Shelf.REVIEWED, True)
            yield from self._advance(Intent.of(stages))
            for host in self._folder.so_far().reachable:
                if is_due_again(self._folder.log(host), self._folder.brief()):
                    yield self._visit(host, stages, again=True)
        if self._folder.may_finish() and self._folder.so_far().reachable:
            yield from self._advance(Intent.FINISH)
        run = self._folder.so_far()
        for host in run.control_planes if Stage.VERIFY in stages else ():
            if host in run.reachable:
                self._folder.add(host, TaskResult([Stage.CHECK_APISERVER], check=self._check(host)))
        self.report = make_report(self._folder.so_far())

    def _advance(self, intent):
        while errands := self._progress.advance(intent):
            self._errands.send(errands, ["any"])
            for errand in errands:
                try:
                    answer = Answer(json.loads(json.dumps(to_wire(self._answer(errand)))))
                except Error as error:
                    answer = Answer(problem=str(error), kind=error.kind)
                record(self._folder, errand, answer)
            yield None

    def _answer(self, errand):
        machine, request = self.machine_of(errand.host), self._errands.request(errand)
        if machine is None:
            raise Error("no route to host", "unreachable")
        match errand.purpose:
            case Purpose.FIND_API | Purpose.COMPARE_API:
                return self._view(machine)
            case Purpose.FACTS:
                facts = {"default_ipv4": {"address": machine.address}, "all_ipv4_addresses": [machine.address]}
                self._hosts[errand.host]["ansible_facts"] = facts
                return True
            case Purpose.MACHINE:
                return Machine([one for one in request["addresses"] if one == machine.address], "", f"{machine.serial}")
            case Purpose.KUBELETS:
                answering = {node.address: node.name for node in self.world.nodes.values() if node.machine.is_on}
                return {address: answering.get(address, "") for address, _port in request["endpoints"]}
            case Purpose.SECOND_LOOK:
                return checksum_of_blocks(machine.file, make_marker(Desired().marker)) == request["checksum"]
            case Purpose.FOLLOWER:
                return self._follower(machine, Revision(**request["revision"]))
        return self._work_on_table(machine, request)

    def _view(self, machine):
        if not machine.is_control_plane:
            return ClusterView(ApiState.NONE, "No apiserver is set up on this node.")
        if machine.guard:
            witness = machine.guard.witness()
        else:
            lines = HostsFile(Desired(PATH)).lines_in(machine.file).block
            witness = Witness(lines, has_block=bool(lines))
        if not self.world.api_is_up:
            return ClusterView(ApiState.DOWN, "Its apiserver is not running.", witness=witness)
        nodes = [
            ClusterNode(
                node.name,
                node.is_ready,
                [("InternalIP", node.address)],
                uid=str(node.created),
                created=f"{node.created:09}",
                boot_id=str(node.machine.serial),
            )
            for node in self.world.nodes.values()
        ]
        return ClusterView(ApiState.UP, "", nodes, self.world.version, {}, self.api.config_map, port=1, witness=witness)

    def _work_on_table(self, machine, request):
        if not (machine.is_control_plane and self.world.api_is_up):
            raise Error("its apiserver is not running")
        objects = Objects(self.api, self.check_mode or request.get("only_compare", False))
        if "store" not in request:
            table_store.remove_table(objects)
            return StoreResult(objects.changed)
        with mock.patch.object(table_store, "time", types.SimpleNamespace(time=lambda: self.clock)):
            return table_store.store_table(objects, StoreRequest.from_wire(request["store"])._replace(coredns=False))

    def _follower(self, machine, revision):
        """Its guard has had its turns by now, or will not have them."""
        following = machine.guard and machine.guard.following
        if not following or following.revision.number < revision.number:
            raise Error("its guard has not followed.")
        hosts = HostsFile(machine.guard.desired(), audit=True)
        hosts.update(lambda _path, job, _dry: Rewritten(machine.file, job.edit(machine.file)))
        return NodeResult(file=hosts.result())

    def _visit(self, host, stages, again):
        machine, brief = self.machine_of(host), self._folder.brief()
        result = TaskResult(stages)
        replaces = self._folder.log(host).last_visit if again else None
        try:
            if machine is None:
                raise Error("no route to host", "unreachable")
            node = memberships(self._folder.plan())[host]
            own = desired_for(brief, node, _options(json.dumps(self._hosts[host])), PATH)
            desired = Desired.from_wire({**to_wire(own), **unpacked(decision_for(brief, own, replaces))})
            kind = NodeKind("", "running" if machine.is_control_plane else "none", bool(self.world.node_on(machine)))
            found = visit(machine, desired, Stage.WRITE in stages, self.check_mode, kind.kubelet)
            result = with_visit(result, found._replace(kind=kind), brief, replaces)
        except Error as error:
            result = result._replace(lost=Finding(error.kind, str(error)))
        self._folder.add(host, result)
        return host, machine

    def _check(self, host):
        """Return what an apiserver that dials kubelets by name would find."""
        machine = self.machine_of(host)
        if not (machine and machine.is_control_plane and self.world.api_is_up):
            return ClusterInfo(False, reason="Its apiserver is not running.")
        names = model.resolved(machine.file)
        checks = []
        for node in self.world.nodes.values():
            other = self.world.node_on(self.world.machine_at(names.get(node.name)))
            status = (
                "ok" if other is node else "wrong_node" if other else "down" if node.name in names else "unresolved"
            )
            # Nobody is expected to resolve the rogue, so it is dialled by its address.
            target = node.address if node.name == model.ROGUE else node.name
            checks.append(
                KubeletCheck(node.name, [node.address], node.is_ready, target, "ok" if target != node.name else status)
            )
        return ClusterInfo(True, nodes=checks)


def stored_names(api):
    stored = api.stored()
    return model.resolved(stored.table.block().encode()) if stored else {}
