"""The world that the simulation keeps: machines, Nodes and inventories. It shares no code with the product."""

import copy
import dataclasses
import itertools

LOCALHOST = b"127.0.0.1 localhost\n"
CONTROL_PLANES = ("cp1", "cp2")
WORKERS = ("w1", "w2", "w3")
AUTOSCALED = ("as1", "as2")
# A Node may call itself anything. No inventory has this one, and no pattern allows it.
ROGUE = "registry"
PATTERN = "as*"
ADDRESSES = tuple(f"10.0.0.{number}" for number in range(1, 13))
API_NAME, API_ADDRESSES = "api", ("10.0.9.1", "10.0.9.2")
NOBODYS_ADDRESS = "10.0.0.121"


def resolved(content):
    """Return what a resolver makes of a file: the first address of each name."""
    answers = {}
    for line in (content or b"").decode().splitlines():
        address, *names = line.partition("#")[0].split() or [""]
        for name in names:
            answers.setdefault(name, address)
    answers.pop("localhost", None)
    return answers


def in_our_blocks(content):
    """Return the same for the lines between our markers alone."""
    lines, is_inside = [], False
    for line in (content or b"").splitlines():
        if line.startswith((b"# BEGIN kubehosts", b"# END kubehosts")):
            is_inside = b"BEGIN" in line
        elif is_inside:
            lines.append(line)
    return resolved(b"\n".join(lines))


@dataclasses.dataclass(eq=False)
class Machine:
    serial: int
    address: str
    is_control_plane: bool = False
    is_on: bool = True
    file: bytes = LOCALHOST
    # Whatever the product keeps for a guard. The model never looks inside.
    guard: object = None
    last_good: bytes = b""

    @property
    def floating_address(self):
        """It leads Ansible to this machine, and is on none of its interfaces."""
        return f"203.0.113.{self.serial}"


@dataclasses.dataclass(eq=False)
class Node:
    name: str
    machine: Machine
    address: str
    created: int
    is_healthy: bool = True

    @property
    def is_ready(self):
        return self.is_healthy and self.machine.is_on


@dataclasses.dataclass
class Inventory:
    # Each host's variables, and those of all hosts.
    hosts: dict
    settings: dict

    def copy(self):
        return copy.deepcopy(self)


class World:
    def __init__(self):
        self._serials = itertools.count(1)
        self.machines = []
        self.nodes = {}
        self.api_is_up = True
        self.api_address = API_ADDRESSES[0]
        # It rises with each change of a Node, as a resourceVersion does.
        self.version = 1
        self.settings = {}
        self.history = []
        for name, address in zip((*CONTROL_PLANES, *WORKERS[:2]), ADDRESSES, strict=False):
            self.join(name, self.new_machine(address))
        self.commit_inventory()

    def new_machine(self, address):
        """Whatever had that address is gone."""
        for name in [name for name, node in self.nodes.items() if node.machine.address == address]:
            self.leave(name)
        self.machines = [machine for machine in self.machines if machine.address != address]
        self.machines.append(Machine(next(self._serials), address))
        return self.machines[-1]

    def free_addresses(self):
        """Return those that no Node has. An old machine may still be running at one."""
        taken = {node.machine.address for node in self.nodes.values()}
        return [address for address in ADDRESSES if address not in taken]

    def join(self, name, machine):
        self.version += 1
        machine.is_control_plane = name in CONTROL_PLANES
        self.nodes[name] = Node(name, machine, machine.address, self.version)

    def leave(self, name):
        self.version += 1
        self.nodes.pop(name).machine.is_control_plane = False

    def move(self, name, address):
        self.version += 1
        node = self.nodes[name]
        self.machines = [machine for machine in self.machines if machine.address != address]
        node.address = node.machine.address = address

    def machine_at(self, address):
        """Return the machine that answers there, if one does."""
        there = (machine for machine in self.machines if address in (machine.address, machine.floating_address))
        return next((machine for machine in there if machine.is_on), None)

    def node_on(self, machine):
        return next((node for node in self.nodes.values() if node.machine is machine), None)

    @property
    def can_be_asked(self):
        return self.api_is_up and any(machine.is_on and machine.is_control_plane for machine in self.machines)

    def commit_inventory(self, floating=(), autoscaled=False):
        """Add an inventory that is right just now. The hosts in `floating` have no ip, and a floating address."""
        names = [
            name for name in self.nodes if name in (*CONTROL_PLANES, *WORKERS) or (autoscaled and name in AUTOSCALED)
        ]
        hosts = {}
        for name in sorted(names):
            machine = self.nodes[name].machine
            if name in floating:
                hosts[name] = {"ansible_host": machine.floating_address}
            else:
                hosts[name] = {"ansible_host": machine.address, "ip": machine.address}
        extra = [{"address": self.api_address, "names": [API_NAME]}]
        self.history.append(Inventory(hosts, {**self.settings, "etchosts_extra_entries": extra}))
        return self.history[-1]

    @property
    def names_ever_listed(self):
        return {API_NAME}.union(*(inventory.hosts for inventory in self.history))
