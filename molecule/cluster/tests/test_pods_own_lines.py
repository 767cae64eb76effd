"""A pod's own lines outlive every refresh."""

import json

from tools.lab.base import wait_for
from tools.lab.cluster import WA, WB
from tools.lab.workloads import Pod

BEGIN = "# Begin host entries managed by etcd-manager[etcd] - do not edit"
END = "# End host entries managed by etcd-manager[etcd]"
OWN = f"192.0.2.50 my-own-line\n{BEGIN}\n192.0.2.51 etcd-a.internal\n{END}\n"
REFRESHES = 50
# As etcd-manager does: read the file, replace the block, empty the file and write it. Each loss that it sees is logged.
WRITER = f"""
    echo '192.0.2.50 my-own-line' >>/etc/hosts
    round=0
    : >/lost
    while [ ! -e /stop ]; do
        old=$(busybox cat /etc/hosts)
        for word in localhost my-own-line $last; do
            case $old in *$word*) ;; *) echo "$word" >>/lost ;; esac
        done
        last=round-$((round += 1)).internal
        rest=$(echo "$old" | busybox sed '/^# Begin host/,/^# End host/d')
        printf '%s\\n' "$rest" '{BEGIN}' "192.0.2.51 $last" '{END}' >/etc/hosts
        busybox usleep 50000
    done
    echo "$last" >/stopped
    trap exit TERM; busybox sleep 86400 & wait
"""


def test_a_pod_follows_a_join_and_a_removal_and_keeps_its_lines(single):
    (pod,) = single.start(Pod("keeper", WA))
    pod.run(f"printf '{OWN}' >>/etc/hosts")
    assert single.audit().rc == 0

    single.join(WB)
    joined = single.scale("--diff")
    assert (joined.rc, pod.resolve("wb")) == (0, WB.address)
    assert pod.run("busybox cat /etc/hosts").endswith(OWN)
    assert f"+{WB.address} " in joined.output.partition("+++ after: hosts file of pod default/keeper")[2][:1000]

    single.leave(WB)
    assert (single.scale().rc, pod.resolve("wb")) == (0, "")
    assert pod.run("busybox cat /etc/hosts").endswith(OWN)

    assert single.audit().kinds("error", "warning") == set()
    before = single.state()
    assert single.scale().report["refreshed"] == []
    assert single.state() == before


def test_what_a_pod_has_read_into_a_pipe_is_not_changed_by_a_refresh(single):
    script = f"""
        printf '{OWN}' >>/etc/hosts
        {{ busybox cat /etc/hosts; : >/sent; }} | {{ until [ -e /go ]; do busybox sleep 1; done; busybox cat >/part; }}
        busybox mv /part /received
        trap exit TERM; busybox sleep 86400 & wait
    """
    (pod,) = single.start(Pod("slow-reader", WA, container={"args": ["sh", "-c", script]}))
    before = wait_for("the pod to read its file", lambda: pod.run("[ -e /sent ] && busybox cat /etc/hosts"))
    WA.run("echo '192.0.2.52 added' >>/etc/hosts")

    assert single.module(WA, "pod_hosts")["changed"]

    pod.run(": >/go")
    assert wait_for("the pod to empty its pipe", lambda: pod.run("busybox cat /received")) == before
    assert (before.endswith(OWN), pod.resolve("added")) == (True, "192.0.2.52")


def test_a_writer_in_the_pod_and_fifty_refreshes_lose_nothing(single, tmp_path, measured):
    (pod,) = single.start(Pod("writer", WA, container={"args": ["sh", "-c", WRITER]}))
    churn = 'for n in $(seq 9999); do echo "192.0.2.52 churn-$n" >>/etc/hosts; sleep 0.1; done'
    WA.write("/etc/systemd/system/churn.service", f"[Service]\nExecStart=sh -c '{churn.replace('$', '$$')}'\n")
    WA.run("systemctl daemon-reload; systemctl start churn")
    task = {"kubehosts.cluster.pod_hosts": {}, "loop": list(range(REFRESHES))}
    (tmp_path / "refresh.yml").write_text(json.dumps([{"hosts": "wa", "gather_facts": False, "tasks": [task]}]))

    result = single.play(tmp_path / "refresh.yml")
    WA.run("systemctl stop churn")
    pod.run(": >/stop")
    last = wait_for("the writer to stop", lambda: pod.run("busybox cat /stopped")).strip()
    # On a busy machine, the writer can put back what it has read later than a refresh waits for that.
    (found,) = single.module(WA, "pod_hosts")["pods"]

    assert (result.rc, result.output.count("changed: [wa]"), found["in_sync"]) == (0, REFRESHES, True)
    assert pod.run("busybox cat /lost") == ""
    theirs = {"192.0.2.50 my-own-line", f"192.0.2.51 {last}"}
    assert set(pod.run("busybox cat /etc/hosts").splitlines()) >= {*WA.read("/etc/hosts").splitlines(), *theirs}
    measured(f"0 lines lost in {REFRESHES} refreshes, beside a writer that reached {last.partition('.')[0]}")
