"""These run with `make vm`."""

import shlex

import pytest

from tools.lab import playbooks
from tools.lab.nodes import Node
from tools.vm import machine

VM = Node("vm", "127.0.0.1")


class Operator:
    """Runs the playbooks on the machine, as the only node of an inventory."""

    def __init__(self, folder):
        self._path = folder / "hosts.yml"

    def inventory(self, peer="192.0.2.1", **variables):
        connection = {"ansible_ssh_common_args": shlex.join(machine.ssh_options()), "ansible_timeout": 120}
        own = {"vm": {"ip": machine.ADDRESS, **connection, **variables}}
        return playbooks.write_inventory(self._path, {"workers": [VM], "other": [Node("peer", peer)]}, {}, own)

    def play(self, playbook, peer="192.0.2.1", **variables):
        result = playbooks.run_playbook(playbook, self.inventory(peer), variables=variables)
        print(*result.summary, sep="\n")
        return result

    def hosts_block(self, block, **variables):
        return playbooks.run_module(self.inventory(**variables), VM, "hosts_block", block=block)


@pytest.fixture(scope="module")
def booted(tmp_path_factory):
    disk = machine.new_disk(tmp_path_factory.mktemp("vm") / "disk")
    with machine.booted(disk):
        yield
    disk.unlink()


@pytest.fixture
def operator(booted, tmp_path):
    machine.shell("echo 127.0.0.1 localhost >/etc/hosts; restorecon /etc/hosts")
    return Operator(tmp_path)
