"""Workers from a prepared image, which no run ever logs in to."""

import dataclasses
import datetime
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from tools.lab import guard, nodes, playbooks, scenarios
from tools.lab.base import wait_for
from tools.lab.cluster import CP1, W1, W2, W3, W4
from tools.lab.observe import resolves, seconds_until
from tools.lab.workloads import Pod

IMAGE = "localhost/kubehosts-prepared"
CERTIFICATE = "/var/lib/kubelet/pki/kubelet-client-current.pem"


@pytest.fixture
def image(three, tmp_path):
    """It is made on w4, whose cloud-init rewrites the hosts file at each boot."""
    nodes.start(W4)
    scenarios.enable_cloud_init(W4, "#cloud-config\nmanage_etc_hosts: true\npreserve_hostname: true\n")
    W4.write("/var/lib/cloud/seed/nocloud/meta-data", "instance-id: image\n")
    nodes.restart(W4)
    entries = [{"address": three.cluster.lb.address, "names": ["api.lab.test"]}]
    inventory = playbooks.write_inventory(tmp_path / "image.yml", {"image": [W4]}, {"etchosts_extra_entries": entries})
    runs = [three.play("playbooks/prepare_image.yml", inventory=inventory) for _ in range(2)]
    assert [(run.rc, run.recap("changed")) for run in runs] == [(0, {W4.name}), (0, set())]
    assert guard.files_with_tokens(W4) == []
    assert W4.run(f"journalctl --quiet --priority=warning --unit={guard.UNIT}") == ""
    nodes.podman("commit", "--quiet", W4.name, IMAGE)
    nodes.remove(W4)
    yield IMAGE
    nodes.remove(W2, W3)
    nodes.podman("rmi", IMAGE)


def test_two_clones_join_with_no_run_and_follow_through_a_later_run_and_a_reboot(three, image, measured):
    three.variables.update(etchosts_follow_nodes=["w?"], etchosts_follow_cluster=True)
    three.host_variables[CP1.name]["etchosts_aliases"] = ["etcd1.lab.test"]
    assert three.scale("--skip-tags", "restart").rc == 0

    for clone, other in ((W2, W1), (W3, W2)):
        with ThreadPoolExecutor() as pool:
            joining = pool.submit(three.cluster.join, dataclasses.replace(clone, image=image))
            wait_for("the Node", lambda: three.cluster.request("GET", f"/api/v1/nodes/{clone.name}"), interval=0.1)  # noqa: B023
            seconds = seconds_until(
                time.monotonic(),
                it_has_the_alias=lambda: resolves(clone, "etcd1.lab.test") == CP1.address,  # noqa: B023
                it_has_the_other=lambda: resolves(clone, other.name) == other.address,  # noqa: B023
                the_other_has_it=lambda: resolves(other, clone.name) == clone.address,  # noqa: B023
            )
            measured(f"from the appearing of {clone.name}: {seconds}")
            joining.result()
    pods = three.start(Pod("on-w2", W2), Pod("on-w3", W3))
    for pod, other in zip(pods, (W3, W2), strict=True):
        wanted = {"etcd1.lab.test": CP1.address, other.name: other.address, "api.lab.test": three.cluster.lb.address}
        assert {name: pod.resolve(name) for name in wanted} == wanted

    name, address = three.add_name()
    later = three.scale("--skip-tags", "restart")
    seconds = seconds_until(time.monotonic(), both_pods=lambda: {pod.resolve(name) for pod in pods} == {address})
    measured(f"from the end of a run that does not know them: {seconds}")
    audit = three.audit()
    assert (later.rc, audit.rc, audit.report["not_looked_at"]) == (0, 0, [W2.name, W3.name])
    assert "no problems" not in "\n".join(audit.summary)
    assert nodes.each(guard.files_with_tokens, [W2, W3]) == [[], []]

    # Without its guard, so that the names can only come from cloud-init's template.
    W2.run(f"systemctl disable {guard.UNIT}; echo '192.0.2.1 until-the-boot' >>/etc/hosts")
    nodes.restart(W2, W3)
    assert [resolves(W2, one) for one in ("until-the-boot", "etcd1.lab.test", name)] == ["", CP1.address, address]
    wait_for("the followed Node's name", lambda: resolves(W3, W2.name) == W2.address, timeout=30)

    removal = three.play("playbooks/uninstall.yml")
    assert (removal.rc, "w2, w3" in removal.findings("guard_left")[0]["detail"].replace(" and ", ", ")) == (0, True)
    wait_for("a refusal", lambda: any("keeps the names" in line for line in guard.journal(W3)))
    assert resolves(W3, "etcd1.lab.test") == CP1.address


def shorten_certificate(node, authority, seconds):
    """Give kubelet's key a certificate that soon ends, so that kubelet asks for a new one."""
    pem = node.read(CERTIFICATE).encode()
    old, now = x509.load_pem_x509_certificate(pem), datetime.datetime.now(datetime.UTC)
    ends = now + datetime.timedelta(seconds=seconds)
    builder = x509.CertificateBuilder(
        old.issuer, old.subject, old.public_key(), 7, now - datetime.timedelta(seconds=seconds), ends, old.extensions
    )
    key = serialization.load_pem_private_key(authority.read("/etc/kubernetes/pki/ca.key").encode(), None)
    short = builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    node.write(CERTIFICATE, (short + pem.partition(b"-----END CERTIFICATE-----\n")[2]).decode())
    return ends.timestamp()


def test_following_goes_on_through_a_rotation_of_kubelets_certificate(one):
    (control_plane,), worker = one.control_planes, one.cluster.worker
    one.variables.update(etchosts_follow_nodes=["worker-*"], etchosts_follow_cluster=True)
    assert one.scale().rc == 0
    old_file = worker.run(f"readlink {CERTIFICATE}")

    ends = shorten_certificate(worker, control_plane, 20)
    worker.run(f"systemctl restart {guard.UNIT} kubelet")
    pid = guard.pid(worker)
    wait_for("the rotation", lambda: worker.run(f"readlink {CERTIFICATE}") != old_file, interval=0.5)
    time.sleep(max(ends + 1 - time.time(), 0))
    # A watch that is open stays so after its certificate has ended.
    control_plane.run("kill -KILL $(pidof kube-apiserver); systemctl restart kubelet")
    one.cluster.wait_until_serving(control_plane)
    one.make_up_nodes(**{"worker-9": "10.98.2.99"})

    guard.wait_for_text(worker, "worker-9")
    assert guard.pid(worker) == pid
