def test_every_node_resolves_every_name(plain, mounted, cloud, inventory, play, ssh):
    everyone = [*plain, mounted, cloud]
    names = " ".join(node.name for node in everyone)

    result = play("scale.yml", inventory({"kube_control_plane": plain[:3], "kube_node": everyone[3:]}), user="ops")

    assert result.rc == 0
    for node in everyone:
        answers = ssh(node, "ops").check_output(f"getent hosts {names}").splitlines()
        assert [answer.split()[0] for answer in answers] == [other.address for other in everyone]
