"""Each distribution's nodes, from the processes and files that it has."""

import json
import os

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._control.apiserver import Apiserver
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros import table
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.detect import identify
from ansible_collections.kubehosts.cluster.plugins.module_utils._system.processes import Process, restart_command

KUBEADM = {"/etc/kubernetes/kubelet.conf": ""}
MANIFEST = {"/etc/kubernetes/manifests/kube-apiserver.yaml": ""}
K3S_SERVER = {"/var/lib/rancher/k3s/server/tls/serving-kube-apiserver.crt": ""}
K3S_ETCD_ONLY = {
    "/etc/systemd/system/k3s.service": "ExecStart=/usr/local/bin/k3s \\\n\tserver \\\n\t'--disable-apiserver' \\\n"
}
RKE2_SERVER = {"/var/lib/rancher/rke2/server/tls/serving-kube-apiserver.crt": ""}
RKE2_ETCD_ONLY = {"/etc/rancher/rke2/config.yaml.d/50-role.yaml": "disable-apiserver: true\n"}
RKE1 = {"/etc/kubernetes/ssl/kubecfg-kube-node.yaml": ""}
MICROK8S = {"/var/snap/microk8s/current/args/kube-apiserver": ""}
MICROK8S_WORKER = {"/var/snap/microk8s/current/args/kubelite": "--start-control-plane=false\n"}
KUBEASZ = {"/etc/kubernetes/kubelet.kubeconfig": "", "/root/.kube/config": ""}
KUBEASZ_MASTER = {"/etc/systemd/system/multi-user.target.wants/kube-apiserver.service": ""}
KOPS = {"/opt/kops/bin/nodeup": ""}
OPENSHIFT = {"/etc/machine-config-daemon/currentconfig": "", **KUBEADM}


def node(root, commands, files=()):
    for path, text in dict(files).items():
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        (root / path[1:]).write_text(text)
    words = [tuple(command.split()) for command in commands]
    return identify([Process(os.getpid(), age, argv[0], argv) for age, argv in enumerate(words)], str(root))


@pytest.mark.parametrize(
    ("commands", "files", "kind"),
    [
        ([], {}, ("", "none", False)),
        (["etcd"], {}, ("", "none", False)),
        (["kube-apiserver", "etcd"], {}, ("", "running", False)),
        (["kubelet"], KUBEADM, ("kubeadm", "none", True)),
        (["kubelet", "kube-apiserver"], KUBEADM | MANIFEST, ("kubeadm", "running", True)),
        ([], KUBEADM | MANIFEST, ("kubeadm", "set_up", False)),
        (["kubelet"], KUBEADM | {"/etc/kubernetes/ssl/apiserver.key": ""}, ("kubeadm", "set_up", True)),
        (["kubelet", "etcd"], KUBEADM | {"/etc/kubernetes/manifests/etcd.yaml": ""}, ("kubeadm", "none", True)),
        (["k3s-server"], {}, ("k3s", "running", True)),
        (["k3s-agent"], KUBEADM | MANIFEST, ("k3s", "none", True)),
        ([], K3S_SERVER, ("k3s", "set_up", False)),
        (["k3s-server"], K3S_SERVER | K3S_ETCD_ONLY, ("k3s", "none", True)),
        (["rke2", "kubelet", "kube-apiserver"], RKE2_SERVER, ("rke2", "running", True)),
        (["rke2", "kubelet"], RKE2_SERVER, ("rke2", "set_up", True)),
        (["rke2", "kubelet", "etcd"], RKE2_SERVER | RKE2_ETCD_ONLY, ("rke2", "none", True)),
        (["rke2", "kubelet"], {}, ("rke2", "none", True)),
        (["k0s controller", "etcd", "kube-apiserver"], {}, ("k0s", "running", False)),
        ([], {"/var/lib/k0s/pki/server.crt": ""}, ("k0s", "set_up", False)),
        (["k0s worker", "kubelet"], {"/var/lib/k0s/kubelet.conf": ""}, ("k0s", "none", True)),
        (["kubelite"], MICROK8S, ("microk8s", "running", True)),
        ([], MICROK8S, ("microk8s", "set_up", False)),
        (["kubelite"], MICROK8S | MICROK8S_WORKER, ("microk8s", "none", True)),
        (["kubelet"], KOPS, ("kops", "none", True)),
        (["kubelet"], KOPS | {"/etc/kubernetes/manifests/kube-apiserver.manifest": ""}, ("kops", "set_up", True)),
        (["kubelet", "kube-apiserver --openshift-config=/c.yaml"], KUBEADM, ("openshift", "running", True)),
        (
            ["kubelet"],
            OPENSHIFT | {"/etc/kubernetes/manifests/kube-apiserver-pod.yaml": ""},
            ("openshift", "set_up", True),
        ),
        (["kubelet"], OPENSHIFT, ("openshift", "none", True)),
        (["kubelet"], KUBEASZ, ("kubeasz", "none", True)),
        (["kubelet"], KUBEASZ | KUBEASZ_MASTER, ("kubeasz", "set_up", True)),
        (["kubelet", "kube-apiserver"], RKE1, ("rke1", "running", True)),
        (["kubelet"], RKE1 | {"/etc/kubernetes/ssl/kube-apiserver-key.pem": ""}, ("rke1", "set_up", True)),
    ],
)
def test_a_node_says_what_it_is(tmp_path, commands, files, kind):
    assert node(tmp_path, commands, files).kind() == kind


def apiserver(installation):
    return Apiserver(installation.apiserver(), installation)


def test_openshifts_settings_come_from_its_file(tmp_path):
    arguments = {"shutdown-delay-duration": ["129s"], "kubelet-preferred-address-types": ["InternalIP"]}
    files = {"/config.yaml": json.dumps({"apiServerArguments": arguments})}

    found = apiserver(node(tmp_path, [f"kube-apiserver --openshift-config={tmp_path}/config.yaml"], files))

    assert (found.shutdown_delay, found.address_types()) == (129, ["InternalIP"])


def test_kubelites_flags_come_from_its_files(tmp_path):
    files = {
        "/api": "# --secure-port=1\n--kubelet-preferred-address-types=InternalIP,Hostname\n",
        "/kubelet": '--kubeconfig="${SNAP_DATA}/credentials/kubelet.config"\n',
    }
    command = f"kubelite --apiserver-args-file={tmp_path}/api --kubelet-args-file={tmp_path}/kubelet"

    found = node(tmp_path, [command], files)

    assert (apiserver(found).port, apiserver(found).address_types()) == (16443, ["InternalIP", "Hostname"])
    assert found.kubelet().flag("kubeconfig") == "/var/snap/microk8s/current/credentials/kubelet.config"


@pytest.mark.parametrize(
    "files",
    [
        {"/etc/rancher/k3s/config.yaml": "data-dir: /data/k3s\r\n"},
        {
            "/etc/rancher/k3s/config.yaml": "data-dir: /old\n",
            "/etc/rancher/k3s/config.yaml.d/a.yml": "data-dir: /data/k3s",
        },
        {"/etc/systemd/system/k3s.service": "ExecStart=k3s server \\\n\t'--data-dir' \\\n\t'/data/k3s'"},
        {"/etc/systemd/system/k3s.service.d/a.conf": "ExecStart=k3s server --data-dir=/data/k3s\n# --data-dir /no"},
    ],
)
def test_ranchers_settings_come_from_its_files_and_units(tmp_path, files):
    node(tmp_path, [], files)

    assert table._rancher_setting("k3s", "data-dir", str(tmp_path)) == "/data/k3s"


@pytest.mark.parametrize(
    ("cgroup", "command"),
    [
        (f"0::/system.slice/docker-{'ab' * 32}.scope", "docker restart abababababab"),
        (f"4:memory:/docker/{'cd' * 32}", "docker restart cdcdcdcdcdcd"),
        (f"0::/machine.slice/libpod-{'ef' * 32}.scope/container", "podman restart efefefefefef"),
        ("0::/system.slice/kube-apiserver.service", "systemctl restart kube-apiserver.service"),
    ],
)
def test_a_container_that_is_no_pod_has_its_own_restart(cgroup, command):
    assert restart_command(cgroup.encode(), "kube-apiserver") == command
