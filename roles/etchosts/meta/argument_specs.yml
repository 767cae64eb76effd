---
# The source of docs/reference.md: run `make docs` after a change.
argument_specs:
  main:
    short_description: Keep every cluster name in every node's hosts file
    description:
      - Derives one table from the whole inventory, and writes it as a marked block with one module run per node.
      - Options marked I(cluster) hold for the whole cluster, and may be set on any group. Unset values are ignored,
        disagreement is an error, and a role parameter, play variable or extra variable outranks the inventory.
        The other options may differ from node to node.
    options:
      etchosts_path:
        description: The file to write. With any other file, nothing looks at pods, the API, the file's owners or the
          node's identity.
        type: str
        default: /etc/hosts
      etchosts_marker:
        description: The block's marker line. Kubespray's block is always taken over, and so is this cluster's own
          block under the default marker.
        type: str
        default: "# {mark} kubehosts cluster nodes"
      etchosts_adopt:
        description: List of the markers of more blocks to take over, such as C(### {mark} KUBEASZ MANAGED BLOCK).
          A single C(*) matches any text.
        type: raw
        default: []
      etchosts_on_own_loopback:
        description: V(remove) takes the node's own names off loopback lines, so that they resolve only to its real
          address. C(localhost) stays.
        type: str
        choices: [keep, remove]
        default: keep
      etchosts_on_conflict:
        description: What to do when a line outside the block gives one of our names another address. V(warn) writes
          the block and leaves the line. The run still fails if the line sends another node's name elsewhere. V(fail)
          writes nothing. V(remove) takes that name off the line, unless the line is in another tool's marked block.
        type: str
        choices: [warn, fail, remove]
        default: warn
      etchosts_max_loss:
        description: Refuse a write that drops or re-addresses more than this share of the block's hosts, and more than
          one. Excluded hosts, listed Services and uninstalling don't count.
        type: raw
        default: 34%
      etchosts_backup:
        description: Keep a copy of the file from before each change, and not only before a name is taken off a line
          that someone else wrote. The last five copies are kept.
        type: bool
        default: false
      etchosts_cloud_init:
        description: Where cloud-init rewrites the file at boot, V(template) keeps the block in its template too, and
          V(warn) only warns.
        type: str
        choices: [template, warn]
        default: template
      etchosts_override_machine_config:
        description: Write the file even though OpenShift's machine-config daemon owns it.
        type: bool
        default: false
      etchosts_guard:
        description: V(true) installs the guard, a service that repairs the block between runs. V(false) ends that for
          this block, and removes the guard with its last one. Unset, a guarded block stays so, and gets each new table.
        type: raw
      etchosts_follow_nodes:
        description: List of patterns of Node names, such as C(worker-*), in which C(*) matches no dot. The guards on
          control planes add a line for each such Node that the inventory lacks. C([]) or V(false) ends that, and unset
          leaves it as it is.
        type: raw
      etchosts_follow_cluster:
        description: V(true) has each run store the table in the cluster, and has the node's guard follow it from there,
          with the followed Nodes. A run with C(--limit) then only adds names. It needs the guard.
          V(false) ends that, and unset leaves it as it is.
        type: raw
      etchosts_guard_metrics:
        description: A folder in which the guard keeps a file for node_exporter's textfile collector. V(false) ends
          that, and unset leaves it as it is.
        type: raw
      etchosts_kubeconfig:
        description: An admin kubeconfig on the control plane, if it is in none of the usual places.
        type: str
      etchosts_extra_entries:
        description: List of more lines for a node's block, each with the keys C(address) and C(names).
        type: raw
        default: []
      etchosts_cluster:
        description: A host pattern of this cluster's hosts, in an inventory that has several clusters. The others are
          neither listed, contacted nor taken for control planes. If each cluster's group sets it, C(--limit) or the
          play's hosts choose the cluster.
        type: raw
        default: all
      etchosts_hosts:
        description: I(cluster) A host pattern of the hosts that get a line. C(localhost) and the C(bastion) get one only
          if they are nodes.
        type: raw
        default: all
      etchosts_exclude:
        description: I(cluster) A host pattern of the hosts that get no line and are not contacted. Only hosts and groups
          that it names literally are exempt from O(etchosts_max_loss), and lose their line while they are Nodes.
        type: raw
      etchosts_known_down:
        description: I(cluster) A host pattern of the hosts that keep their line and are not contacted.
        type: raw
      etchosts_confirm:
        description: >-
          I(cluster) List of changes that a run has refused and that you do mean, each as V(name@address). The name then
          gets that address, even if a Ready Node has the name or the address, or the cluster can't be asked.
        type: raw
      etchosts_domain:
        description: I(cluster) Appended to names without a dot; V(false) for none. The default is C(dns_domain), or in
          a Kubespray inventory C(cluster_name) or C(cluster.local).
        type: raw
      etchosts_services:
        description: I(cluster) List of Services whose cluster IPs are published, each with the keys C(namespace), C(name) and,
          for more names, C(names).
        type: raw
      etchosts_service_domain:
        description: I(cluster) The domain in a Service's full name. The default is C(dns_domain), Kubespray's
          C(cluster_name), or C(cluster.local).
        type: str
      etchosts_coredns:
        description: I(cluster) V(true) has C(scale.yml) publish the table in CoreDNS, and C(audit.yml) check it. V(false)
          takes it out. If it is unset, entries that are there already are kept up to date.
        type: raw
      etchosts_coredns_timeout:
        description: Seconds for every CoreDNS pod to have the new names. After that the change is undone.
        type: raw
        default: 180
      etchosts_report:
        description: I(cluster) Path on the controller for the JSON report.
        type: path
      etchosts_audit_ignore:
        description: I(cluster) List of the kinds of finding that C(audit.yml) leaves out.
        type: raw

  # Not a task file. As options of `main`, Ansible would template these before the role has gathered the facts that
  # they may need, so the role checks them itself.
  inventory:
    short_description: Variables of each listed host
    description:
      - These are read from each host's inventory variables. They may be templates, and may use the host's own facts.
    options:
      etchosts_address:
        description: Its address. Outranks C(access_ip) and C(ip).
        type: str
      etchosts_address6:
        description: Its IPv6 address, which adds a line. Outranks C(access_ip6) and C(ip6).
        type: str
      etchosts_name:
        description: Its name. Outranks C(kube_override_hostname) and the inventory name.
        type: str
      etchosts_aliases:
        description: More names for it, as a list or a string.
        type: raw
