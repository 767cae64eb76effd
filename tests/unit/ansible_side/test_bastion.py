"""The hop through Kubespray's bastion. The lab has it carry a real connection."""

import shlex

import pytest
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._ansible.bastion import kubespray_hop
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.values import InvalidError, Variables

BASTION = {"ansible_host": "192.0.2.1", "ansible_user": "ops", "ansible_port": 2222}


def hop(bastion=BASTION, node=None, group="kube_control_plane", target="n1", **options):
    variables = {"bastion": Variables(bastion), "n1": Variables(node or {})}
    return shlex.split(
        kubespray_hop({group: ["n1"]}, variables.get, target, {"host_key_checking": True, **options}.get)
    )


def test_it_has_the_bastions_own_port_and_user_and_the_nodes_key():
    wanted = "ProxyCommand=ssh -p 2222 -l ops -i '/my key' -W '[%h]:%p' -- 192.0.2.1"

    assert hop(private_key_file="/my key") == ["-o", wanted]


@pytest.mark.parametrize(
    "own",
    [
        {"node": {"ansible_ssh_common_args": ""}},
        {"ssh_common_args": "-o ProxyJump=other"},
        {"ssh_args": "-C -F ./ssh-bastion.conf"},
        {"ssh_extra_args": "-J other"},
        {"group": "masters"},
        {"target": "bastion"},
    ],
)
def test_there_is_none_where_the_user_has_a_way_or_kubespray_would_have_none(own):
    assert hop(**own) == []


@pytest.mark.parametrize("host", ["-oProxyCommand=reboot", "a b", "$(reboot)", "%h"])
def test_the_inventorys_text_becomes_no_option_or_command(host):
    with pytest.raises(InvalidError, match="ansible_host is"):
        hop({"ansible_host": host})
