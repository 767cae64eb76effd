"""A node that only Kubespray's bastion can reach."""

from tools.lab import nodes

# As in Kubespray's ansible.cfg, with connections that end with the run.
SETTINGS = {
    "ANSIBLE_HOST_KEY_CHECKING": "false",
    "ANSIBLE_PIPELINING": "true",
    "ANSIBLE_SSH_ARGS": "-o UserKnownHostsFile=/dev/null",
}


def test_a_kubespray_inventory_is_reached_through_its_bastion(cloud, peer, play, tmp_path):
    # With no `ip`, the node is asked for its address too, and that must take the same way.
    direct = (
        f"[all:vars]\nansible_ssh_private_key_file={nodes.SSH_KEY}\nansible_python_interpreter=/usr/bin/python3\n"
        f"[kube_control_plane]\ncloud ansible_host={cloud.address}\n"
    )
    inventory, before = tmp_path / "inventory.ini", peer.read("/etc/hosts")
    rule = f"INPUT -p tcp --dport 22 ! --source {peer.address} -j REJECT --reject-with tcp-reset"
    cloud.run(f"iptables -A {rule}")
    try:
        inventory.write_text(direct)
        refused = play("scale.yml", inventory, user="ops", env=SETTINGS)
        inventory.write_text(f"{direct}[bastion]\nbastion ansible_host={peer.address} ansible_user=ops\n")
        result = play("scale.yml", inventory, user="ops", env=SETTINGS)
    finally:
        cloud.run(f"iptables -D {rule}")

    assert (refused.rc != 0, "Connection refused" in refused.output) == (True, True)
    assert result.rc == 0
    assert f"\n{cloud.address} cloud.cluster.local cloud\n" in cloud.read("/etc/hosts")
    assert ("bastion" in cloud.read("/etc/hosts"), peer.read("/etc/hosts")) == (False, before)
