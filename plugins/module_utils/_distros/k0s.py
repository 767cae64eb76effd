# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""k0s: the apiserver, etcd and kubelet are plain children of one supervisor."""

from __future__ import annotations

from .distribution import BY_ADDRESS, Distribution

K0S = Distribution(
    name="k0s",
    programs=("k0s",),
    signs=("/var/lib/k0s", "/etc/systemd/system/k0s*.service"),
    apiserver_signs=("/var/lib/k0s/pki/server.crt", "/etc/systemd/system/*.wants/k0scontroller.service"),
    address_types=BY_ADDRESS,
    restart_refusal=lambda process: "The apiserver shares its unit with etcd, which is never restarted",
    kubeconfigs=("/var/lib/k0s/pki/admin.conf",),
    kubelet_units=("k0scontroller", "k0sworker"),
    server_units=("k0scontroller",),
    coredns_rule="add a hosts stanza with {rows} by spec.network.coreDNS.patches, from 1.36.1 on",
)
