"""Who is asked for what the inventory lacks."""

from ansible_collections.kubehosts.cluster.plugins.plugin_utils._ansible.questions import Question, questions, share_out

from tests.support.planning import numbered, plan


def test_hosts_gather_their_own_facts_and_share_the_others():
    shares = share_out([Question(host, "all") for host in "bxyz"], ["a", "b"])
    assert {asker: [one.host for one in own] for asker, own in shares.items()} == {"a": ["x", "z"], "b": ["b", "y"]}


def test_the_api_is_asked_only_if_a_listed_host_may_be_a_node_and_that_host_never_is():
    groups = {"masters": ["m"], "workers": ["w"]}
    assert questions(plan(numbered("m", "w"), groups), bool) == []
    assert questions(plan(numbered("m", "w", "db") | {"nas": {}}, groups), bool) == [Question("m", "", [])]
