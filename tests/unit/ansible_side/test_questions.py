"""Who is asked for what the inventory lacks."""

from ansible_collections.kubehosts.cluster.plugins.plugin_utils._ansible.questions import (
    Question,
    open_questions,
    share_out,
)

from tests.support.planning import numbered, plan


def test_hosts_gather_their_own_facts_and_share_the_others():
    shares = share_out([Question(host, "all") for host in "bxyz"], ["a", "b"])
    assert {asker: [one.host for one in own] for asker, own in shares.items()} == {"a": ["x", "z"], "b": ["b", "y"]}


def test_a_host_that_may_be_no_node_or_is_known_down_is_never_asked():
    hosts = numbered("m", "m2") | {"w": {}, "off": {}, "nas": {}}
    made = plan(hosts, {"masters": ["m", "m2"], "workers": ["w", "off"]}, {"etchosts_known_down": "off,m2"})

    assert [(one.host, bool(one.facts)) for one in open_questions(made, ["m", "m2"])] == [("m", False), ("w", True)]
