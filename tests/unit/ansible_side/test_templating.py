"""A template that is the same for every host is worked out once, and no other is."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._ansible.templating import SharedTemplates


@pytest.mark.parametrize(
    ("template", "results"),
    [
        ("{{ groups.storage | map('extract', hostvars, 'entry') | list }}", ["n1", "n1"]),
        ("{{ hostvars[groups.lb[0]].ip | ansible.utils.ipaddr }}", ["n1", "n1"]),
        ("{{ hostvars[inventory_hostname].ip }}", ["n1", "n2"]),
        ("{{ hostvars.lb.ip | default(vip) }}", ["n1", "n2"]),
        ("{{ hostvars[lookup('vars', 'peer')].ip }}", ["n1", "n2"]),
        ("{% include 'hostvars.j2' %}", ["n1", "n2"]),
        ("{{ hostvars", ["n1", "n2"]),
        (["{{ hostvars.lb.ip }}", "{{ ip }}"], ["n1", "n2"]),
    ],
)
def test_only_a_template_of_groups_and_hostvars_is_shared(template, results):
    shared = SharedTemplates()
    assert [shared.result(template, lambda _value, host=host: host) for host in ("n1", "n2")] == results


def test_its_failure_is_shared_too():
    shared = SharedTemplates()
    template = "{{ hostvars.lb.ip }}"
    for evaluate in (int, pytest.fail):
        with pytest.raises(ValueError, match="invalid literal"):
            shared.result(template, evaluate)
