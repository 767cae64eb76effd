"""The names in a pod on the pod network, through a real CoreDNS."""

import contextlib
import re

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.kube_system import KubeSystem
from ansible_collections.kubehosts.cluster.plugins.module_utils._dns.store import CorefileStore
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.syntax import Entry
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi import kubeconfig
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi.client import Api, Client

from tests.support.corefiles import as_release_1_1_wrote
from tools.lab import coredns
from tools.lab.base import wait_for
from tools.lab.cluster import APISERVER_PORT, SOLO, WA, WB
from tools.lab.coredns import QUICK
from tools.lab.playbooks import follow
from tools.lab.workloads import Pod

THEIRS = "    hosts {\n       192.0.2.80 wiki\n       192.0.2.99 solo\n       ttl 60\n       fallthrough\n    }\n"
SECOND_BLOCK = "corp.test:53 {\n    hosts {\n       192.0.2.81 git.corp.test\n    }\n}\n"
SERVICE = "kubernetes.default.svc.cluster.local"
DROP_IN = "/run/systemd/system/kubelet.service.d/renamed.conf"
ASKING = "while :; do busybox nslookup -type=a -retry=1 {}. | busybox grep -c {}$; busybox usleep 100000; done"


@pytest.fixture
def deploy(single):
    """deploy(corefile) returns CoreDNS, and a pod that asks it for one name ten times a second."""
    single.variables["etchosts_coredns"] = True
    with contextlib.ExitStack() as stack:

        def start(corefile, name=SERVICE, address="10.233.0.1"):
            dns = stack.enter_context(coredns.deployed(single.cluster, corefile))
            script = f"trap exit TERM; until [ -e /go ]; do busybox usleep 100000; done; {ASKING.format(name, address)}"
            (client,) = single.start(Pod("client", SOLO, host_network=False, container={"args": ["sh", "-c", script]}))
            wait_for("the Service to answer", lambda: client.resolve(SERVICE))
            return dns, client

        yield start


def lookups(client):
    """Return the number of right answers to each lookup of the client's."""
    return client.node.run("cat /var/log/pods/default_client_*/main/*.log | awk '{print $NF}'").split()


def versions(dns):
    return dns.kubectl("get", "configmaps,pods", "--output=jsonpath={.items[*].metadata.resourceVersion}")


def test_a_pod_follows_a_worker_that_is_added_moved_and_removed(single, deploy, measured):
    dns, client = deploy(coredns.COREFILE)
    containers = dns.containers()
    client.run("busybox touch /go")

    def names():
        return {client.resolve(name) for name in ("wb", "wb.cluster.local")}

    single.join(WB)
    assert names() == {""}
    dry = single.scale("--tags", "dns", "--check", "--diff")
    assert (dry.rc, dns.corefile) == (0, coredns.COREFILE)
    assert re.search(rf"(?m)^\+ +{WB.address} wb.cluster.local wb # kubehosts$", dry.output)

    added = single.scale("--skip-tags", "restart")
    assert (added.rc, names()) == (0, {WB.address})
    assert any(line.startswith("CoreDNS: added solo") and "2 pods gave all 6 names" in line for line in added.summary)

    before = versions(dns)
    again = single.scale()
    assert (again.summary, again.report["coredns"]["changed"]) == (["3 nodes: 3 unchanged."], False)
    assert versions(dns) == before

    dns.edit(dns.corefile.replace("reload", "reload 2s 1s"))
    single.host_variables["wb"]["etchosts_address"] = "192.0.2.22"
    assert (single.scale("--tags", "dns", etchosts_confirm="wb@192.0.2.22").rc, names()) == (0, {"192.0.2.22"})

    single.leave(WB)
    assert (single.scale("--skip-tags", "restart").rc, names()) == (0, {""})

    assert single.play("playbooks/uninstall.yml", etchosts_coredns=None).rc == 0
    assert (dns.corefile, client.resolve("wa")) == (coredns.COREFILE.replace("reload", "reload 2s 1s"), "")
    assert "kubehosts" not in dns.kubectl("get", "configmaps,pods", "--output=yaml")
    assert dns.containers() == containers
    answers = lookups(client)
    measured(f"{answers.count('0')} of {len(answers)} lookups of a Service failed")
    assert set(answers) == {"1"}


def test_without_reload_a_stanza_of_release_1_1_is_taken_over_and_no_lookup_fails(single, deploy, measured):
    rows = [f"{node.address} {node.name}.cluster.local {node.name}" for node in (SOLO, WA)]
    stanza = "".join(as_release_1_1_wrote(*rows).splitlines(keepends=True)[3:])
    # Without lameduck, a pod stops answering the moment that it is told to end.
    bare = re.sub(r" +(reload|lameduck 5s)\n", "", coredns.COREFILE)
    dns, client = deploy(bare.removesuffix("}\n") + stanza, "wa.cluster.local", WA.address)
    entries = "".join(f"{row}\n" for row in rows)
    dns.kubectl(
        "create",
        "configmap",
        "kubehosts-coredns",
        "--from-literal=format_version=1",
        f"--from-literal=entries={entries}",
    )
    containers, old_pods = dns.containers(), [pod["metadata"]["name"] for pod in dns.pods()]
    client.run("busybox touch /go")
    single.host_variables["wa"]["etchosts_aliases"] = "new-name"

    result = single.scale("--tags", "dns")

    assert (result.rc, client.resolve("new-name")) == (0, WA.address)
    assert (len(dns.pods()), dns.containers() & containers) == (2, set())
    # By name: a replaced pod has lost CoreDNS's label, and kubelet takes some seconds to end it.
    wait_for("the old pods to go", lambda: not dns.kubectl("get", "pods", *old_pods, "--ignore-not-found"), timeout=60)
    assert "kubehosts" not in dns.kubectl("get", "pods", "--output=yaml")
    assert "kubernetes.default.svc" in client.run(f"busybox nslookup {SOLO.address}")
    answers = lookups(client)
    measured(f"{answers.count('0')} of {len(answers)} lookups of a node failed")
    assert set(answers) == {"1"}


def test_the_users_stanza_and_second_block_survive_an_upgrade_and_a_fresh_start(single, deploy):
    original = QUICK.replace("    ready\n", f"    ready\n{THEIRS}") + SECOND_BLOCK
    dns, client = deploy(original)
    single.host_variables["wa"]["etchosts_aliases"] = "old-name"

    first = single.scale("--tags", "dns")
    assert (first.rc, first.findings("dns_conflict")[0]["detail"][-6:]) == (0, " solo.")

    # As after `kubeadm upgrade` has migrated it.
    dns.edit(re.sub(r" *#.*", "", dns.corefile).replace("       ", "\t"))
    single.host_variables["wa"]["etchosts_aliases"] = "new-name"
    assert single.scale("--tags", "dns").rc == 0
    assert "old-name" not in dns.corefile

    dns.start_afresh()
    wait_for("the Service to answer", lambda: client.resolve(SERVICE))
    found = [client.resolve(name) for name in ("wiki", "git.corp.test", "solo", "new-name", "old-name")]
    assert found == ["192.0.2.80", "192.0.2.81", "192.0.2.99", WA.address, ""]

    assert single.scale("--tags", "dns", etchosts_coredns=False).rc == 0
    assert dns.corefile == original.replace("       ", "\t")


def test_entries_that_were_deleted_by_hand_fail_the_audit_and_its_command_mends_them(single, deploy):
    dns, client = deploy(QUICK)
    assert single.scale("--tags", "dns").rc == 0
    whole = dns.corefile
    dns.edit(re.sub(r".* wa # kubehosts\n", "", whole))

    audit = single.audit()
    assert (audit.rc, audit.kinds("error")) == (2, {"dns_drift"})
    follow(audit.findings("dns_drift")[0]["fix"])

    assert (dns.corefile, client.resolve("wa"), single.audit().rc) == (whole, WA.address, 0)


def test_a_reload_that_fails_is_undone_and_the_other_edit_stands(single, deploy):
    dns, client = deploy(QUICK)
    broken = QUICK.replace("    loop\n", "    loop\n    no_such_plugin\n")
    dns.edit(broken)

    result = single.scale("--tags", "dns", etchosts_coredns_timeout=8)

    assert (result.rc, dns.corefile, client.resolve(SERVICE)) == (2, broken, "10.233.0.1")
    assert result.findings("dns_failed")[0]["detail"].endswith("our change of the Corefile is undone.")
    assert "kubehosts-coredns" not in dns.kubectl("get", "configmaps")


def test_an_edit_between_our_read_and_our_write_stands_beside_ours(single, deploy):
    dns, _ = deploy(QUICK)
    api = Api(Client(kubeconfig.load(str(single.cluster.admin_conf))), SOLO.address, APISERVER_PORT)
    seen = []

    def edit(stored):
        seen.append(stored.text)
        dns.edit(QUICK + SECOND_BLOCK)
        return stored.with_entries([Entry("192.0.2.1", ("n1",))])

    CorefileStore(KubeSystem(api), "coredns").update(edit)

    assert seen == [QUICK, QUICK + SECOND_BLOCK]
    assert dns.corefile.endswith(SECOND_BLOCK)
    assert "192.0.2.1 n1 # kubehosts" in dns.corefile


def test_a_run_that_is_limited_to_a_worker_publishes_through_a_control_plane(single, deploy):
    _dns, client = deploy(QUICK)

    result = single.scale("--limit", "wa", "--tags", "etchosts,dns")

    assert (result.rc, result.report["coredns"]["pods"]) == (0, 2)
    assert client.resolve("wa") == WA.address


def test_a_control_plane_without_kubelet_asks_the_pods_through_the_api(single, deploy):
    """As on k0s, the apiserver reaches the kubelets, and its node has no way to the pods."""
    dns, _client = deploy(QUICK)
    dns.kubectl("label", "configmap", "coredns", "app.kubernetes.io/managed-by=Helm")
    rule = "OUTPUT -p udp --dport 53 -j REJECT"
    # Under another name, kubelet serves on and is not recognised.
    SOLO.run(f"""
        cp "$(readlink /proc/$(pidof kubelet)/exe)" /opt/agent
        mkdir -p /run/systemd/system/kubelet.service.d
        command=$(tr '\\0' ' ' </proc/$(pidof kubelet)/cmdline | cut -d' ' -f2-)
        printf '[Service]\\nExecStart=\\nExecStart=/opt/agent %s\\n' "$command" >{DROP_IN}
        systemctl daemon-reload; systemctl restart kubelet
        iptables -I {rule}
    """)
    try:
        wait_for("kubelet", lambda: SOLO.run("ss --no-header --listening --tcp sport 10250"))
        dns.wait_until_ready()
        (lacking,) = single.scale("--tags", "dns").findings("dns_owned")
        rows = "".join(f"       {node.address} {node.name}.cluster.local {node.name}\n" for node in (SOLO, WA))
        dns.edit(QUICK.replace("    forward", f"    hosts {{\n{rows}       fallthrough\n    }}\n    forward"))
        dns.start_afresh()
        result = single.scale("--tags", "dns")
    finally:
        SOLO.run(f"iptables -D {rule}; rm {DROP_IN} /opt/agent; systemctl daemon-reload")
        SOLO.run("systemctl restart kubelet")

    assert f"instead of {WA.address}" in lacking["detail"]
    assert (result.rc, result.report["coredns"]["pods"], result.report["coredns"]["names"]) == (0, 2, 4)
