# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every kind of finding, with how much it matters and what mends it. The kinds' names are stable."""

from __future__ import annotations

from typing import NamedTuple

from ...module_utils._base.finding import AD_HOC, BRING_API_BACK, RERUN, SCALE, UPDATE_CHECKOUT

ERROR, WARNING, NOTE = "error", "warning", "note"
SEVERITIES = (ERROR, WARNING, NOTE)
_GUARD = f"{SCALE} -e etchosts_guard=true"


class Kind(NamedTuple):
    meaning: str
    writing: str  # Severity in a run that writes the files.
    read_only: str  # Severity in a run that only looks.
    fix: str = ""
    hide_in_summary: bool = False  # A normal state that every run would repeat. Only the report lists it.


KINDS = {
    # The run
    "invalid_inventory": Kind("A variable is unusable. Nothing was written.", ERROR, ERROR),
    "suspect_setting": Kind("A variable is valid, but probably not what was meant.", WARNING, WARNING),
    "host_not_listed": Kind("A host that is not a node has an unusable address or name.", WARNING, WARNING),
    "every_host_written": Kind(
        "No group says which hosts are nodes.", NOTE, NOTE, "if some are not, put the nodes in the group etchosts_nodes"
    ),
    "windows_node": Kind("A node runs Windows, and is listed but not written.", NOTE, NOTE),
    "entries_off": Kind("A Kubespray variable switches the node entries off.", WARNING, WARNING),
    "nothing_ran": Kind("The inventory, the limit or the tags left no node.", ERROR, ERROR),
    "unreachable": Kind(
        "A node could not be reached.",
        ERROR,
        ERROR,
        f"check its ansible_host, or bring it back, and run {RERUN}. If it is to stay down, list it in"
        " etchosts_known_down",
    ),
    "failed": Kind("A step failed on a node.", ERROR, ERROR, f"mend the cause, then run {RERUN}"),
    "needs_root": Kind("The run does not have root on a node.", ERROR, ERROR, f"{RERUN} -b"),
    "later_release": Kind(
        "A later release has written the node's guard or the cluster's table. Upgrade this controller.", ERROR, ERROR
    ),
    "overtaken": Kind(
        "Another run changed a node's block after this one had written it. Or another run, or a joining Node, changed"
        " the cluster's table after this one had read it. Run again.",
        ERROR,
        ERROR,
        RERUN,
    ),
    "left_out": Kind("The limit or the play's hosts left a node out.", ERROR, ERROR, RERUN),
    "known_down": Kind("A node is listed in `etchosts_known_down`.", NOTE, NOTE),
    "check_skipped": Kind("A check could not be made.", WARNING, WARNING),
    # The decision
    "name_in_use": Kind(
        "The inventory would take a Ready Node's name or line from it. Correct the inventory, or [confirm the"
        " change](runbook.md#change-a-nodes-address).",
        ERROR,
        ERROR,
    ),
    "move_waits": Kind(
        "A name keeps its old address, since [the cluster can't be asked](runbook.md#work-while-the-api-is-down) or"
        " [the run is limited](runbook.md#run-on-some-nodes-only).",
        ERROR,
        ERROR,
    ),
    "removal_waits": Kind(
        "A name stays, since the cluster can't be asked or the run is limited. The next whole run removes it.",
        WARNING,
        WARNING,
    ),
    # The block
    "drift_missing": Kind("A name is missing from the file.", ERROR, ERROR, SCALE),
    "drift_wrong": Kind("A name in the block has the wrong address.", ERROR, ERROR, SCALE),
    "drift_left_over": Kind("A name in the block is no longer in the inventory.", ERROR, ERROR, SCALE),
    "entry_missing": Kind(
        "An address is not known, and the file has no earlier line to keep. That fails a run that verifies a real"
        " node, unless a host is known to be down.",
        WARNING,
        ERROR,
        f"set ip and etchosts_name for that host, or wait until it or the API answers, and run {SCALE}",
    ),
    "services_kept": Kind("No API answered, so Services keep the entries they had.", WARNING, WARNING, BRING_API_BACK),
    "loss_guard": Kind(
        "The write would drop or move more hosts than `etchosts_max_loss` allows. Check your `-i`. If you mean it,"
        " add `-e etchosts_max_loss=100%`.",
        ERROR,
        ERROR,
    ),
    "other_cluster": Kind(
        "The block in the file is another cluster's, and is left alone. [Give each cluster its own"
        " marker](inventory.md#share-a-host-between-two-clusters).",
        ERROR,
        ERROR,
    ),
    "adopted_kept": Kind("Names from an adopted block stay as plain lines.", NOTE, NOTE),
    "adopted_dropped": Kind("Stale names from an adopted block go.", NOTE, NOTE),
    # The rest of the file
    "conflict": Kind(
        "A line outside the block gives one of our names another address. Correct whichever is wrong. `-e"
        " etchosts_on_conflict=remove` takes the name off that line, and keeps a backup.",
        WARNING,
        ERROR,
        f"see which address is right. If the inventory is wrong, correct it. If the line is, run {SCALE} -e"
        " etchosts_on_conflict=remove",
    ),
    "conflict_removed": Kind("A conflicting name was taken off its line.", NOTE, NOTE),
    "reverse_lookup": Kind(
        "A line above the block gives one of our addresses another name, which reverse lookups then find.",
        WARNING,
        WARNING,
        "move that line below the block, where its name still resolves, or delete it if nothing uses that name",
    ),
    "loopback_name": Kind("The node's own name is also on a loopback line.", NOTE, NOTE, hide_in_summary=True),
    "localhost_missing": Kind("The `localhost` line was gone. A run that writes restores it.", WARNING, ERROR, SCALE),
    "stray_marker": Kind("Our markers are unpaired or doubled. A run that writes mends them.", WARNING, ERROR, SCALE),
    "file_mode": Kind(
        "Other users can't read the file.",
        WARNING,
        ERROR,
        AD_HOC + """ -m ansible.builtin.file -a 'path={{ etchosts_path | default("/etc/hosts") }} mode=a+r'""",
    ),
    "write_fallback": Kind("The safest way to write was not available.", NOTE, NOTE),
    # The file's other owners
    "foreign_block": Kind("Another tool keeps lines in the file.", NOTE, NOTE, hide_in_summary=True),
    "foreign_owner": Kind("Another tool owns the file, so the block may not last.", WARNING, WARNING),
    "not_persistent": Kind("cloud-init will wipe the block at the next boot.", WARNING, ERROR, SCALE),
    "template_updated": Kind("cloud-init's template was changed too.", NOTE, NOTE),
    "machine_config_owned": Kind("OpenShift's machine-config daemon owns the file.", WARNING, ERROR),
    "owner_config_unreadable": Kind("Another tool's configuration could not be read.", WARNING, WARNING),
    # The node
    "hostname_mismatch": Kind(
        "The node's host name is not among its names.",
        WARNING,
        WARNING,
        "check that its ansible_host leads to the right machine. If so, set etchosts_name: '{{"
        " ansible_facts.nodename }}' for it in the inventory",
    ),
    "address_not_local": Kind(
        "An address that nobody set is on none of the node's interfaces.",
        WARNING,
        WARNING,
        "set ip to the address that the other nodes should use",
    ),
    "resolver_mismatch": Kind(
        "The system resolver answers differently from the file, because it asks a cache or DNS first.",
        ERROR,
        ERROR,
        "flush nscd if it runs, or correct the DNS record, or put files first on the hosts line of /etc/nsswitch.conf",
    ),
    "resolver_unchecked": Kind("The system resolver did not answer for every name in time.", WARNING, WARNING),
    # The guard
    "guard_changed": Kind("The guard or its account was installed, replaced, started or removed.", NOTE, NOTE),
    "guard_stopped": Kind("The guard is not running, or won't after a boot.", WARNING, ERROR, _GUARD),
    "guard_outdated": Kind("The guard is of another release, or has other settings.", WARNING, WARNING, SCALE),
    "guard_backing_off": Kind(
        "Another program undoes each of the guard's repairs.",
        WARNING,
        ERROR,
        "have that program leave our block alone, or set etchosts_guard to false there",
    ),
    "guard_refusing": Kind(
        "The guard may not, or can't, write the file.", ERROR, ERROR, f"mend the cause, then run {SCALE}"
    ),
    "guard_failing": Kind(
        "The guard can't refresh pods, write its own files, or hand on the followed Nodes.",
        ERROR,
        ERROR,
        f"mend the cause, which journalctl -u kubehosts-guard shows too, then run {_GUARD}",
    ),
    "guard_repairs": Kind("The guard has repaired the file since the last run.", NOTE, NOTE),
    "guard_saw_loss": Kind(
        "What the guard repaired had destroyed others' lines too.",
        WARNING,
        WARNING,
        f"copy back those that you need, then run {SCALE}",
    ),
    "guard_no_access": Kind("A guard that should follow Nodes has no token that works.", ERROR, ERROR, SCALE),
    "guard_not_following": Kind("A guard is not watching the Nodes for now, and keeps their lines.", WARNING, WARNING),
    "guard_account_left": Kind("The guards' objects in the cluster could not be removed.", WARNING, WARNING),
    "guard_left": Kind("A guard stays behind on a node that the run could not visit.", WARNING, WARNING),
    "node_followed": Kind("A Node is not in the inventory, and the control planes' guards follow it.", NOTE, NOTE),
    "table_stored": Kind("The run stored a new table or role in the cluster.", NOTE, NOTE),
    "table_not_stored": Kind(
        "The cluster's copy of the table is missing, damaged or out of date.",
        ERROR,
        ERROR,
        f"mend the cause, then run {SCALE}",
    ),
    "node_behind": Kind("A node's guard lacks the cluster's table, or can't watch it.", ERROR, ERROR, SCALE),
    "node_has_followed": Kind("A node outside the limit has the table from the cluster.", NOTE, NOTE),
    "node_will_follow": Kind("A node outside the limit should get the table, but was not checked.", WARNING, WARNING),
    # Pods and the API
    "stale_pod": Kind(
        "A host-network pod does not see the node's names. If `scale` can't rewrite its copy, restart the pod.",
        ERROR,
        ERROR,
        f"{SCALE} --skip-tags restart",
    ),
    "node_file_disputed": Kind(
        "The node's file is wrong about a name, so its pods keep the answer that they had.", WARNING, WARNING, SCALE
    ),
    "pod_conflict": Kind("A pod's own block or its HostAliases disagree with the node's file.", WARNING, WARNING),
    "orphaned_mount": Kind("A pod's mount is right for now, but cut off from the node's file.", NOTE, WARNING),
    "restart_skipped": Kind(
        "A restart would not have been safe. Under `scale` the apiserver has the names all the same.", NOTE, NOTE
    ),
    "restart_failed": Kind(
        "A restarted service or one of its pods did not come back, so the run restarted no other.",
        ERROR,
        ERROR,
        f"find the cause with journalctl -u kubelet and in /var/log/pods, mend it, and run {SCALE}",
    ),
    "api_unavailable": Kind(
        "A control plane's apiserver could not be asked. If none could, that fails a run that verifies.",
        WARNING,
        WARNING,
        BRING_API_BACK,
    ),
    "apiserver_cannot_reach": Kind(
        "A Node is Ready, but its name does not lead an apiserver to its kubelet.",
        ERROR,
        ERROR,
        f"correct the host's address in the inventory, or open the way to its kubelet's port, and run {SCALE}",
    ),
    "apiserver_cannot_resolve": Kind("An apiserver can't resolve a kubelet's name.", ERROR, ERROR, SCALE),
    "apiserver_wrong_kubelet": Kind("A Node's name leads an apiserver to another Node's kubelet.", ERROR, ERROR),
    "kubelet_certificate_rejected": Kind("An apiserver rejects the certificate of a Node's kubelet.", ERROR, ERROR),
    "kubeconfig_passed_over": Kind("A kubeconfig on a control plane could not be used.", NOTE, NOTE),
    "kubelet_down": Kind("A kubelet's name resolves, but it does not answer.", WARNING, WARNING),
    "node_not_joined": Kind("An inventory node is not a Node of the cluster yet.", NOTE, NOTE),
    "node_not_in_inventory": Kind(
        "A Node of the cluster is not in the inventory.",
        WARNING,
        ERROR,
        UPDATE_CHECKOUT,
    ),
    "node_name_mismatch": Kind(
        "A Node has an inventory host's address, but none of its names.",
        WARNING,
        ERROR,
        "bring your checkout up to date. If the host is that Node, set its etchosts_name to the Node's name, and"
        f" run {SCALE}",
    ),
    "node_address_mismatch": Kind("A Node's InternalIP is not its address in the inventory.", WARNING, ERROR),
    # CoreDNS
    "dns_drift": Kind("The Corefile lacks our entries, or has old ones.", ERROR, ERROR, SCALE),
    "dns_refused": Kind(
        "An edit of the Corefile [would not have been safe](dns.md#limits-and-stored-formats), so none was made.",
        ERROR,
        ERROR,
    ),
    "dns_owned": Kind(
        "CoreDNS lacks names, and [another tool](dns.md#with-another-owner-of-the-corefile) would undo an edit.",
        ERROR,
        ERROR,
    ),
    "dns_failed": Kind(
        "A CoreDNS pod lacks names or does not answer, or the API did not.",
        ERROR,
        ERROR,
        f"find the cause with kubectl -n kube-system logs -l k8s-app=kube-dns, and then run {SCALE}",
    ),
    "dns_conflict": Kind(
        "Your own `hosts` entry, another server block, a `template` or a `rewrite` in the Corefile answers for one"
        " of our names. The other names are published.",
        WARNING,
        ERROR,
        "correct the inventory if that is wrong, and otherwise the Corefile, with kubectl -n kube-system edit"
        " configmap coredns",
    ),
    "dns_cache": Kind(
        "A node-local DNS cache sends a name upstream, so the question never reaches CoreDNS.",
        WARNING,
        WARNING,
        "have its server block .:53 forward to the cluster's DNS Service, as its block for the cluster's domain does",
    ),
}
