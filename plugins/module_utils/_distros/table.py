# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The table of distributions. To add one, describe it here and put it into DISTRIBUTIONS.

The guard's unit in _guard/unit.py names the units that it must start before, and the folders that hold credentials.
"""

from __future__ import annotations

import glob
import os
import re
from typing import Any, Callable, Mapping, NamedTuple, Sequence

from .._base.yaml import parse_boolean, parse_yaml
from .._system.proc import read_system_file
from .._system.processes import Process, flag_values


def read_config(path: str, root: str = "/") -> Mapping[str, Any]:
    """Return the settings in a file of JSON or YAML, or none if it is missing or can't be understood."""
    text = read_system_file(root, path).decode("utf-8-sig", "replace")
    try:
        document = parse_yaml(text)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


STANDARD_LABELS = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")
BY_ADDRESS = ("InternalIP", "ExternalIP", "Hostname")
SHARES_UNIT_WITH_ETCD = "The apiserver shares its unit with etcd, which is never restarted"


class Distribution(NamedTuple):
    """The defaults describe Kubernetes' own programs, installed by hand.

    Signs are shell patterns of paths. A `str` argument is the folder that stands for the node's root.
    """

    name: str
    # Processes that only this distribution has. They outrank signs, which an earlier install may have left.
    programs: tuple[str, ...] = ()
    # A flag that only its apiserver has, which counts as much.
    apiserver_flag: str = ""
    signs: tuple[str, ...] = ()

    apiserver_program: str = "kube-apiserver"
    # What stays on a control plane while its apiserver is down.
    apiserver_signs: tuple[str, ...] = ()
    # Whether this node is set up to have no apiserver, whatever the signs and the programs' names.
    apiserver_is_off: Callable[[str], bool] = lambda root: False
    # The apiserver's settings that are not on its command line, as flags.
    apiserver_flags: Callable[[Process], Sequence[str]] = lambda process: ()
    apiserver_units: tuple[str, ...] = ("kube-apiserver",)
    port: int = 6443
    # The default of --kubelet-preferred-address-types.
    address_types: tuple[str, ...] = ("Hostname", "InternalDNS", "InternalIP", "ExternalDNS", "ExternalIP")
    # Why the apiserver must not be restarted from here, or nothing.
    restart_refusal: Callable[[Process], str] = lambda process: ""
    # Why it is restarted only when that is forced, or nothing.
    restart_risk: str = ""
    # Administrators' kubeconfigs.
    kubeconfigs: tuple[str, ...] = ()
    # Labels that mark a control plane's Node.
    labels: tuple[str, ...] = ()

    kubelet_programs: tuple[str, ...] = ("kubelet",)
    kubelet_flags: Callable[[Process], Sequence[str]] = lambda process: ()
    kubelet_units: tuple[str, ...] = ("kubelet",)
    # Globs of the files with kubelet's settings that neither its command line nor its unit names.
    kubelet_settings: tuple[str, ...] = ()
    # Units that have kubelet in them, and also an apiserver or etcd.
    server_units: tuple[str, ...] = ()
    # Whether a restart of kubelet's unit also disturbs the control plane's pods.
    unit_owns_pods: bool = False

    # Where it undoes an edit of CoreDNS's Corefile: what to do instead, with {rows} for the table.
    coredns_rule: str = ""


UNKNOWN = Distribution(
    name="",
    apiserver_signs=(
        "/etc/kubernetes/manifests/kube-apiserver*",
        "/etc/systemd/system/*.wants/kube-apiserver.service",
    ),
    kubeconfigs=("/root/.kube/config",),
    labels=STANDARD_LABELS,
)


def _rancher_setting(product: str, key: str, root: str = "/") -> str:
    """Return a flag of the server's unit, or else the last value in the configuration files, or nothing.

    k3s and RKE2 hide their command lines.
    """
    top = root.rstrip("/")
    units = f"{glob.escape(top)}/etc/systemd/system/{product}*.service"
    value = ""
    config = f"{top}/etc/rancher/{product}/config.yaml"
    for path in [config, *sorted(glob.glob(f"{glob.escape(config)}.d/*.y*ml"))]:
        value = str(read_config(path).get(key, value))
    for path in [*sorted(glob.glob(units)), *sorted(glob.glob(f"{units}.d/*.conf"))]:
        # The installer quotes each word, and puts it on a line of its own.
        text = re.sub(r"(?m)^\s*[#;].*|\\$|['\"]", "", read_system_file("/", path).decode(errors="replace"))
        for flag in re.finditer(rf"\s--{key}(?:=(\S+)|\s+([/\d]\S*)|(?!\S))", text):
            value = flag[1] or flag[2] or "true"
    return value


def _rancher_data_folder(product: str) -> str:
    return _rancher_setting(product, "data-dir") or f"/var/lib/rancher/{product}"


def _rancher_is_etcd_only(product: str, root: str) -> bool:
    return bool(parse_boolean(_rancher_setting(product, "disable-apiserver", root)))


# k0s: the apiserver, etcd and kubelet are plain children of one supervisor.
K0S = Distribution(
    name="k0s",
    programs=("k0s",),
    signs=("/var/lib/k0s", "/etc/systemd/system/k0s*.service"),
    apiserver_signs=("/var/lib/k0s/pki/server.crt", "/etc/systemd/system/*.wants/k0scontroller.service"),
    address_types=BY_ADDRESS,
    restart_refusal=lambda process: SHARES_UNIT_WITH_ETCD,
    kubeconfigs=("/var/lib/k0s/pki/admin.conf",),
    kubelet_units=("k0scontroller", "k0sworker"),
    server_units=("k0scontroller",),
    coredns_rule="add a hosts stanza with {rows} by spec.network.coreDNS.patches, from 1.36.1 on",
)


_K3S_KUBECONFIG = "/etc/rancher/k3s/k3s.yaml"


def _k3s_apiserver_flags(process: Process) -> list[str]:
    port = re.search(rb"(?m)^\s*server: \S+:(\d+)\s*$", read_system_file("/", _K3S_KUBECONFIG))
    return [f"--secure-port={port[1].decode()}"] if port else []


def _k3s_restart_refusal(process: Process) -> str:
    # Its open files show etcd wherever the data folder is, and however that was set.
    has_etcd_open = any("/member/wal/" in path for path in process.open_files())
    if has_etcd_open or os.path.isdir(f"{_rancher_data_folder('k3s')}/server/db/etcd/member"):
        return SHARES_UNIT_WITH_ETCD
    return ""


# k3s: one process holds kubelet and, on a server, the apiserver and perhaps etcd.
K3S = Distribution(
    name="k3s",
    programs=("k3s-server", "k3s-agent"),
    signs=("/var/lib/rancher/k3s", "/etc/rancher/k3s"),
    apiserver_program="k3s-server",
    apiserver_signs=(
        "/var/lib/rancher/k3s/server/tls/serving-kube-apiserver.crt",
        "/etc/systemd/system/*.wants/k3s.service",
    ),
    apiserver_is_off=lambda root: _rancher_is_etcd_only("k3s", root),
    apiserver_flags=_k3s_apiserver_flags,
    apiserver_units=("k3s",),
    address_types=BY_ADDRESS,
    restart_refusal=_k3s_restart_refusal,
    kubeconfigs=(_K3S_KUBECONFIG,),
    kubelet_programs=("k3s-agent", "k3s-server"),
    kubelet_flags=lambda process: [f"--kubeconfig={_rancher_data_folder('k3s')}/agent/kubelet.kubeconfig"],
    kubelet_units=("k3s", "k3s-agent"),
    kubelet_settings=("/etc/rancher/k3s/config.yaml*", "/etc/rancher/k3s/config.yaml.d/*"),
    coredns_rule="give {rows} a *.server key with a zone of its own, in the ConfigMap coredns-custom",
)


# kops: static pods, with etcd under etcd-manager.
KOPS = Distribution(
    name="kops",
    signs=("/opt/kops", "/etc/kubernetes/manifests/kube-apiserver.manifest", "/var/lib/kubectl/kubeconfig"),
    apiserver_signs=("/srv/kubernetes/kube-apiserver/server.key",),
    kubeconfigs=("/var/lib/kubectl/kubeconfig",),
    labels=("node-role.kubernetes.io/api-server",),
    coredns_rule="put the whole Corefile, with {rows} in a hosts stanza, in spec.kubeDNS.externalCoreFile",
)


# kubeadm, and installers that build on it, such as Kubespray.
KUBEADM = Distribution(
    name="kubeadm",
    signs=("/var/lib/kubelet/kubeadm-flags.env", "/etc/kubernetes/kubelet.conf"),
    apiserver_signs=("/etc/kubernetes/*/apiserver.key",),
    kubeconfigs=("/etc/kubernetes/admin.conf", "/etc/kubernetes/super-admin.conf"),
)


# kubeasz: each of Kubernetes' programs in a unit of its own, as in an install by hand.
KUBEASZ = Distribution(
    name="kubeasz",
    signs=("/etc/kubernetes/kubelet.kubeconfig",),
    labels=("kubernetes.io/role=master",),
    coredns_rule="put {rows} in a hosts stanza, in the CoreDNS template of its role cluster-addon",
)


_MICROK8S_DATA = "/var/snap/microk8s/current"
_MICROK8S_UNIT = "snap.microk8s.daemon-kubelite"


def _microk8s_flags(root: str, path: str) -> list[str]:
    text = re.sub(r"(?m)^\s*#.*|['\"]", "", read_system_file(root, path).decode(errors="replace"))
    return text.replace("${SNAP_DATA}", _MICROK8S_DATA).split()


def _microk8s_flags_from(process: Process, option: str, name: str) -> list[str]:
    return _microk8s_flags("/", process.flag(option, f"{_MICROK8S_DATA}/args/{name}"))


def _microk8s_is_worker(root: str) -> bool:
    flags = _microk8s_flags(root, f"{_MICROK8S_DATA}/args/kubelite")
    switched_off = flag_values(flags, "start-control-plane")[-1:] == ["false"]
    return switched_off or os.path.exists(f"{root.rstrip('/')}{_MICROK8S_DATA}/var/lock/clustered.lock")


# MicroK8s: kubelite holds kubelet and, except on a worker, the apiserver. Their flags are in files.
MICROK8S = Distribution(
    name="microk8s",
    programs=("kubelite",),
    signs=(f"{_MICROK8S_DATA}/args",),
    apiserver_program="kubelite",
    apiserver_signs=(f"{_MICROK8S_DATA}/args/kube-apiserver",),
    apiserver_is_off=_microk8s_is_worker,
    apiserver_flags=lambda process: _microk8s_flags_from(process, "apiserver-args-file", "kube-apiserver"),
    apiserver_units=(_MICROK8S_UNIT,),
    port=16443,
    kubeconfigs=(f"{_MICROK8S_DATA}/credentials/client.config",),
    labels=("node.kubernetes.io/microk8s-controlplane",),
    kubelet_programs=("kubelite",),
    kubelet_flags=lambda process: _microk8s_flags_from(process, "kubelet-args-file", "kubelet"),
    kubelet_units=(_MICROK8S_UNIT,),
    kubelet_settings=(f"{_MICROK8S_DATA}/args/kubelet",),
)


_OPENSHIFT_RESOURCES = "/etc/kubernetes/static-pod-resources"


def _openshift_apiserver_flags(process: Process) -> list[str]:
    arguments = read_config(process.path(process.flag("openshift-config"))).get("apiServerArguments")
    if not isinstance(arguments, dict):
        return []
    flags = []
    for name, values in arguments.items():
        if isinstance(values, list):
            flags += [f"--{name}={value}" for value in values]
    return flags


# OpenShift 4: an operator owns the apiserver's pod, and nearly all of its settings are in a file.
OPENSHIFT = Distribution(
    name="openshift",
    signs=(_OPENSHIFT_RESOURCES, "/etc/machine-config-daemon"),
    apiserver_flag="openshift-config",
    apiserver_flags=_openshift_apiserver_flags,
    address_types=("InternalIP",),
    restart_refusal=lambda process: (
        "OpenShift's operator restarts its apiservers, when forceRedeploymentReason is set on kubeapiserver/cluster"
    ),
    kubeconfigs=(f"{_OPENSHIFT_RESOURCES}/kube-apiserver-certs/secrets/node-kubeconfigs/localhost.kubeconfig",),
    coredns_rule="serve {rows} yourself, and forward their zone there by the DNS operator's spec.servers",
)


# RKE1: Docker containers, with no units and no pods for the control plane.
RKE1 = Distribution(
    name="rke1",
    signs=("/etc/kubernetes/ssl/kubecfg-kube-node.yaml",),
    apiserver_signs=("/etc/kubernetes/ssl/kube-apiserver-key.pem",),
    restart_refusal=lambda process: "Docker runs the apiserver. Restart it by hand: docker restart kube-apiserver",
    labels=("node-role.kubernetes.io/controlplane",),
    coredns_rule="set the DNS provider to none in cluster.yml, and bring a CoreDNS of your own",
)


# RKE2: static pods, under a supervisor that is also kubelet's parent.
# A restart of a server's unit stops containerd, applies staged changes and can replace the etcd pod.
RKE2 = Distribution(
    name="rke2",
    programs=("rke2",),
    signs=("/var/lib/rancher/rke2", "/etc/rancher/rke2"),
    apiserver_signs=(
        "/var/lib/rancher/rke2/server/tls/serving-kube-apiserver.crt",
        "/var/lib/rancher/rke2/agent/pod-manifests/kube-apiserver.yaml",
        "/etc/systemd/system/*.wants/rke2-server.service",
    ),
    apiserver_is_off=lambda root: _rancher_is_etcd_only("rke2", root),
    address_types=BY_ADDRESS,
    restart_risk=(
        "On RKE2 there is no telling which server holds the cluster's endpoint, and repeated stops of the apiserver can"
        " bring down its supervisor"
    ),
    kubeconfigs=("/etc/rancher/rke2/rke2.yaml",),
    kubelet_units=("rke2-server", "rke2-agent"),
    kubelet_settings=("/etc/rancher/rke2/config.yaml*", "/etc/rancher/rke2/config.yaml.d/*"),
    server_units=("rke2-server",),
    unit_owns_pods=True,
    coredns_rule="add a hosts plugin with {rows} to all of `servers`, in the HelmChartConfig rke2-coredns",
)


# Where signs overlap, the first wins: OpenShift has a kubelet.conf too.
DISTRIBUTIONS = (OPENSHIFT, KOPS, RKE1, KUBEADM, KUBEASZ, RKE2, K3S, K0S, MICROK8S, UNKNOWN)
