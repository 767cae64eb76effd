"""cgroup v2, SELinux and resolver caches."""

import re

import pytest

from tools.lab.base import LabError, wait_for
from tools.vm.machine import shell

LABEL = "net_conf_t"
COPY = "/proc/$(pgrep -f 'sleep 8639[9]')/root/etc/hosts"
READER = """
reads=0 failures=0
until [ -e /etc/networks.stop ]; do
  reads=$((reads + 1))
  { read -r line </etc/hosts && [ "$line" = "127.0.0.1 localhost" ]; } 2>&- || failures=$((failures + 1))
done
echo $failures $reads
"""
# For each write method: what brings it about, and what undoes that.
CAUSES = {
    "exchange": ("true", "true"),
    "exchange_unleased": ("setsid sleep 600 </etc/hosts &>/dev/null & echo $! >/run/holder", "kill $(</run/holder)"),
    "in_place": ("mount --bind /etc/hosts /etc/hosts", "umount /etc/hosts"),
    "rename": ("true", "true"),
    "create": ("rm /etc/hosts", "true"),
}
PYTHON_WITHOUT_EXCHANGE = """#!/bin/sh
exec strace -f -o /dev/null -e trace=renameat2 -e inject=renameat2:error=EINVAL /usr/bin/python3 "$@"
"""
SANDBOX = """
from tools.lab import sandbox
from tools.lab.base import REPO
start = (
    "from tools.lab import nodes; node = nodes.Node('one', '10.98.0.11', systemd=True); nodes.start(node); "
    "print(node.run('systemctl is-active ssh; stat --file-system --format=%T /sys/fs/cgroup'))"
)
sandbox.up()
try:
    raise SystemExit(sandbox.start(["python3", "-c", start], REPO).wait())
finally:
    sandbox.down()
"""


def label(path="/etc/hosts"):
    return shell(f"stat -L --format=%C {path}").split(":")[2]


@pytest.fixture(scope="module")
def pod(booted):
    """A real kubelet and its host-network pod."""
    shell("systemctl start containerd; for one in pause busybox; do ctr -n k8s.io images import /root/$one.tar; done")
    shell("systemctl start kubelet")
    wait_for("the pod", lambda: shell(f"cat {COPY}"), timeout=900, interval=3)
    # The pod outlives it, and the emulated processors are free for the tests.
    shell("systemctl stop kubelet")


@pytest.fixture
def enforcing(booted):
    """denials() returns those that name a hosts file or a file of ours."""
    shell("dmesg --clear; echo 0 >/proc/sys/kernel/printk_ratelimit; setenforce 1")
    yield lambda: re.findall(r'(?m)^.*avc: +denied.*(?:name|path|comm)="[^"]*(?:hosts|python).*', shell("dmesg"))
    shell("setenforce 0")


def test_on_cgroup_v2_a_pod_is_found_named_and_refreshed_and_its_copy_keeps_its_label(operator, pod, enforcing):
    assert re.fullmatch(r"0::/kubepods.slice/.*/cri-containerd-\w+\.scope\n", shell(f"cat {COPY[:-15]}/cgroup"))
    before = label(COPY)

    result = operator.play("scale.yml", "192.0.2.7")

    assert (result.rc, result.report["refreshed"]) == (0, [{"node": "vm", "namespace": "watchers", "name": "agent-vm"}])
    assert "192.0.2.7 peer\n" in shell(f"cat {COPY}")
    assert (label(COPY), label(), enforcing()) == (before, LABEL, [])


def test_the_guard_heals_the_file_and_the_pod_under_selinux(operator, pod, enforcing):
    assert operator.play("scale.yml", "192.0.2.8", etchosts_guard=True).rc == 0
    try:
        for harm in (": >/etc/hosts", "rm /etc/hosts"):
            shell(harm)
            wait_for("the guard", lambda: "192.0.2.8 peer\n" in shell("cat /etc/hosts"), timeout=60)
            assert label() == LABEL
        shell("echo 192.0.2.80 wiki >>/etc/hosts")
        wait_for("the pod's copy", lambda: "wiki" in shell(f"cat {COPY}"), timeout=60)
        assert (shell("systemctl is-active kubehosts-guard"), enforcing()) == ("active\n", [])
    finally:
        print(shell("journalctl --unit kubehosts-guard --output cat"))
        assert operator.play("playbooks/uninstall.yml").rc == 0


@pytest.mark.parametrize("method", CAUSES)
def test_each_write_method_leaves_the_label(operator, enforcing, method):
    before, after = CAUSES[method]
    shell("cat >/root/python; chmod +x /root/python", stdin=PYTHON_WITHOUT_EXCHANGE)
    python = "/root/python" if method == "rename" else "/usr/bin/python3"
    shell(before)
    try:
        result = operator.hosts_block("192.0.2.1 n1", ansible_python_interpreter=python)
        assert (result["rc"], result["write_method"], label(), enforcing()) == (0, method, LABEL, [])
    finally:
        shell(after)


def test_a_confined_reader_never_fails_during_200_writes(operator, enforcing):
    def read_during(script):
        stop = "touch /etc/networks.new; chcon -t net_conf_t /etc/networks.new"
        reader = 'runcon -t hosts_reader_t /usr/bin/busybox sh -c "$reader" </dev/null 2>&1 | cat'
        out = shell(
            f"reader=$(cat); {stop}; {reader} & {script}; "
            "mv /etc/networks.new /etc/networks.stop; wait; rm /etc/networks.stop",
            stdin=READER,
        )
        return [int(word) for word in out.split()[-2:]]

    failures, reads = read_during("python3 /root/repo/writes.py 1 200 >/dev/null")
    print(f"{failures} of {reads} reads failed")
    assert (failures, reads > 200, enforcing()) == (0, True, [])
    assert "write200-0" in shell("cat /etc/hosts")
    # It would have noticed the label that a new file in /etc gets.
    assert read_during("chcon -t etc_t /etc/hosts; sleep 5; restorecon /etc/hosts")[0] > 0


@pytest.mark.parametrize(("unit", "sources"), [("systemd-resolved", "resolve"), ("nscd", "files")])
def test_behind_a_cache_a_new_or_moved_name_resolves_when_the_run_ends(operator, unit, sources):
    def resolve():
        try:
            return shell("getent ahostsv4 peer").split()[0]
        except LabError:
            return None

    shell(f"sed -i 's/^hosts:.*/hosts: {sources}/' /etc/nsswitch.conf; systemctl start {unit}")
    try:
        assert resolve() is None
        for address in ("192.0.2.1", "192.0.2.2", "192.0.2.3"):
            assert (operator.play("scale.yml", address).rc, resolve(), resolve()) == (0, address, address)
        if unit == "nscd":
            assert re.search(r"(?s)hosts cache:.*? [1-9]\d* +cache misses on positive", shell("nscd --statistics"))
    finally:
        shell(f"systemctl stop {unit}; sed -i 's/^hosts:.*/hosts: files/' /etc/nsswitch.conf")


def test_a_cache_that_does_not_look_at_the_file_fails_the_run_and_is_named(operator):
    shell(r"sed -i.saved -E 's/^(\s*check-files\s+hosts\s+)yes/\1no/' /etc/nscd.conf; systemctl start nscd")
    try:
        operator.play("scale.yml", "192.0.2.1")
        shell("nscd --invalidate hosts; getent ahostsv4 peer")
        result = operator.play("scale.yml", "192.0.2.2")
        assert (result.rc, "192.0.2.1" in shell("getent ahostsv4 peer")) == (2, True)
        assert "nscd" in result.findings("resolver_mismatch")[0]["fix"]
    finally:
        shell("nscd --invalidate hosts; systemctl stop nscd; mv /etc/nscd.conf.saved /etc/nscd.conf")


def test_the_labs_sandbox_starts_a_systemd_node_on_cgroup_v2_and_goes_down_clean(booted):
    traces = "ls /sys/fs/cgroup; ip -brief link; cut -d' ' -f2 /proc/mounts | sort; pgrep -c conmon || true"
    before = shell(traces)

    assert shell("cd /root/repo; python3 -", stdin=SANDBOX, timeout=1800).split() == ["active", "cgroup2fs"]
    assert shell(traces) == before
