"""Each fault on a node is found under its own kind, and cleared by the command that the audit prints."""

import collections
import itertools

import pytest

from tools.lab import nodes, observe
from tools.lab.playbooks import follow

KOPS = "# Begin host entries managed by kops - do not edit\n192.0.2.5 s1\n# End host entries managed by kops\n"
# Kind: how to plant it, and a part of what the audit must say.
FAULTS = {
    "drift_missing": ("sed -i /s3$/d /etc/hosts", "s3 s3.cluster.local (found nothing, want 10.98.1.13)"),
    "drift_wrong": ("sed -i s/10.98.1.13/192.0.2.3/ /etc/hosts", "(found 192.0.2.3, want 10.98.1.13)"),
    "drift_left_over": ("sed -i '/^# END/i 192.0.2.4 gone' /etc/hosts", "gone (found 192.0.2.4, want nothing)"),
    "localhost_missing": ("sed -i /localhost/d /etc/hosts", "localhost"),
    "stray_marker": ("echo '# END kubehosts cluster nodes' >>/etc/hosts", "line 11"),
    "conflict": ("echo 192.0.2.5 s1 >>/etc/hosts", "line 11 maps s1 to 192.0.2.5"),
    "file_mode": ("chmod 600 /etc/hosts", "0600"),
}


@pytest.fixture
def audit(play):
    def run(hosts, watched, *arguments, **variables):
        before = observe.hosts_files(watched)
        result = play("playbooks/audit.yml", hosts, *arguments, variables=variables)
        assert observe.hosts_files(watched) == before
        return result

    return run


def test_faults_in_the_file(plain, kubespray, play, audit):
    hosts = kubespray(plain)
    assert play("scale.yml", hosts, "--tags", "etchosts").rc == 0
    for node, (fault, _) in zip(itertools.cycle(plain), FAULTS.values()):
        node.run(fault)

    result = audit(hosts, plain)

    assert (result.rc != 0, result.kinds("error", "warning")) == (True, set(FAULTS))
    cured_by = collections.defaultdict(set)
    for node, (kind, (_, said)) in zip(itertools.cycle(plain), FAULTS.items()):
        (found,) = result.findings(kind)
        assert found["nodes"] == [node.name]
        assert said in found["detail"]
        cured_by[found["fix"]].add(kind)
    # Until the conflict is gone, every run that writes fails.
    for fix, kinds in sorted(cured_by.items(), key=lambda item: "conflict" not in item[1]):
        follow(fix)
        result = audit(hosts, plain)
        assert result.kinds("error", "warning").isdisjoint(kinds)
    assert (result.rc, len(result.summary)) == (0, 1)


def test_a_conflict_names_the_tool_that_wrote_it_and_can_be_ignored(three, kubespray, audit):
    nodes.each(lambda node: node.run("cat >>/etc/hosts", stdin=KOPS), three[1:])

    result = audit(kubespray(three), three)

    (found,) = result.findings("conflict")
    assert (result.rc != 0, found["nodes"]) == (True, ["s2", "s3"])
    assert "line 9 (written by kops)" in found["detail"]
    assert audit(kubespray(three), three, etchosts_audit_ignore=["conflict"]).rc == 0


def test_a_placeholder_record_wins_where_dns_is_asked_first(peer, cloud, kubespray, play, audit):
    hosts = kubespray([peer, cloud])
    assert play("scale.yml", hosts, "--tags", "etchosts").rc == 0
    cloud.spawn("nameserver.py", "127.0.0.1", "203.0.113.123")
    cloud.run("echo nameserver 127.0.0.1 >/etc/resolv.conf; sed -i 's/^hosts:.*/hosts: dns files/' /etc/nsswitch.conf")

    result = audit(hosts, [cloud])

    (found,) = result.findings("resolver_mismatch")
    assert (result.rc != 0, found["nodes"]) == (True, ["cloud"])
    assert "peer (203.0.113.123)" in found["detail"]
    assert play("scale.yml", hosts).kinds("error") == {"resolver_mismatch"}


def test_nodes_that_are_unreachable_or_outside_the_limit(three, kubespray, audit):
    nodes.stop(three[2])

    result = audit(kubespray(three, {"ansible_timeout": 2}), three[:2], "--limit", "s1,s3")

    assert result.rc != 0
    assert (result.findings("unreachable")[0]["nodes"], result.findings("left_out")[0]["nodes"]) == (["s3"], ["s2"])


def test_an_audit_takes_one_module_run_a_node_and_says_what_it_skipped(three, kubespray, audit):
    result = audit(kubespray(three), three, "-vvv")

    assert result.rc == 0
    assert result.output.count(f"<{three[1].address}> SSH: EXEC") == 1
    assert "\nAudit of 3 nodes: no problems. The cluster's Nodes and" in result.output
