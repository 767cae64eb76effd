"""Real processes with the names and arguments of Kubernetes' programs, and a systemctl that knows their units."""

import contextlib
import json
import os
import signal
import subprocess
import sys

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.detect import identify
from ansible_collections.kubehosts.cluster.plugins.module_utils._system import processes

from tests.support.namespaces import with_mounts

# A script's process is named after the script. Each one reports once its children have, and it can take SIGTERM.
PROGRAM = f"""#!{sys.executable} -IS
import json, os, signal, socket, subprocess, sys, time
own = json.loads(os.environ["STAND_IN"])
for command in own["children"]:
    env = {{"STAND_IN": json.dumps({{"children": []}})}}
    subprocess.Popen(command, env=env, stdout=subprocess.PIPE).stdout.readline()
held = [open(path, "w") for path in own.get("holds", [])]
if "port" in own:
    server = socket.create_server(("127.0.0.1", own["port"]), backlog=4096)
    signal.signal(signal.SIGTERM, lambda *_: (time.sleep(own["serves_on"]), server.close()))
print(flush=True)
time.sleep(600)
"""
SYSTEMCTL = """#!/bin/sh
for unit; do :; done
case "$*" in *FragmentPath*)
  echo "EnvironmentFiles=${0%/*}/$unit.env (ignore_errors=yes)"
  echo "FragmentPath=${0%/*}/$unit.service"
  echo "DropInPaths=${0%/*}/10-$unit.conf ${0%/*}/20-$unit.conf"
  exit
esac
echo "MainPID=$(cat "${0%/*}/${unit%.service}.pid" 2>/dev/null || echo 0)"
"""


class InPod(processes.Process):
    def cgroup(self):
        return b"0::/kubepods/burstable/pod" + b"a" * 32


class StandIns:
    def __init__(self, folder):
        self._folder, self._names, self._in_pods = folder, set(), set()
        self.started = []

    def run(self, command, *children, unit=None, in_pod=False, hosts=None, env=(), **behaviour):
        """`hosts` is a file that the process gets in place of /etc/hosts."""
        main, *children = (self._command(one) for one in (command, *children))
        env = {**dict(env), "PATH": os.environ["PATH"], "STAND_IN": json.dumps({"children": children, **behaviour})}
        prefix = with_mounts({"/etc/hosts": hosts}) if hosts else []
        process = subprocess.Popen([*prefix, *main], env=env, stdout=subprocess.PIPE, start_new_session=True)
        self.started.append(process)
        with process.stdout:
            assert process.stdout.readline()
        if unit:
            (self._folder / f"{unit}.pid").write_text(str(process.pid))
        if in_pod:
            self._in_pods.add(process.pid)
        return process

    def adopt(self, process, name):
        """Count a process that was started otherwise as the program and the unit of that name."""
        self.started.append(process)
        self._names.add(name)
        (self._folder / f"{name}.pid").write_text(str(process.pid))

    def find(self, *names):
        sessions = {process.pid for process in self.started}
        found = (one for one in processes.find(*names, need_root=False) if sessions & set(one.lineage()))
        return [InPod(*one) if one.pid in self._in_pods else one for one in found]

    def installation(self):
        return identify(self.find(*self._names), str(self._folder))

    def _command(self, command):
        name, *arguments = command.split()
        if name not in self._names:
            self._names.add(name)
            (self._folder / name).write_text(PROGRAM)
            (self._folder / name).chmod(0o755)
        return [str(self._folder / name), *arguments]


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    (tmp_path / "systemctl").write_text(SYSTEMCTL)
    (tmp_path / "systemctl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    # What a logged-in user starts would not count.
    monkeypatch.setattr(processes, "is_workload", lambda cgroup: False)
    made = StandIns(tmp_path)
    yield made
    for process in made.started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
