"""What the collection takes from Ansible beyond its plugin interface still works on this ansible-core."""

import inspect
import json
from pathlib import Path

import pytest
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._ansible import private

from tests.support.scratch_cluster import REPO, THREE_NODES, ScratchCluster

pytestmark = [pytest.mark.every_core, pytest.mark.smoke]

PLAY = """
- hosts: kube_control_plane
  gather_facts: false
  vars: {of_play: p, other_folder: "FOLDER/other"}
  roles: [{role: probe, of_role: r}]
"""
TASKS = """
- {private_parts: {}, vars: {of_task: t}, register: answers}
- ansible.builtin.copy: {content: "{{ answers | to_json }}", dest: FOLDER/answers.json, mode: "0644"}
"""
FILES = {
    "inventory/hosts": THREE_NODES,
    "inventory/unreadable": "[broken\n",
    "inventory/host_vars/w1.yml": "rank: 2\nown: '{{ inventory_hostname }} {{ of_play }} {{ hostvars.w2.ip }}'\n",
    "other/group_vars/absent.yml": "a: 1\n",
    "other/group_vars/all.yml": "b: all\nc: all\nd: all\n",
    "other/group_vars/kube_node.yml": "c: group\nd: group\n",
    "other/host_vars/w1.yml": "d: host\n",
    "roles/probe/defaults/main.yml": "of_defaults: d\n",
    "roles/probe/tasks/main.yml": TASKS,
}


def test_each_private_part_gives_the_answer_that_we_rely_on(tmp_path):
    cluster = ScratchCluster(tmp_path)
    for name, text in FILES.items():
        cluster.put(name, text.replace("FOLDER", str(tmp_path)))
    other_folder = tmp_path / "other"
    env = {"ANSIBLE_ACTION_PLUGINS": str(REPO / "tests/support/actions"), "ANSIBLE_LOCAL_TEMP": str(tmp_path / "tmp")}

    result = cluster.play(PLAY.replace('"FOLDER/other"', str(other_folder)), "--limit", "cp1,w2", env=env)

    assert result.rc == 0
    answers = json.loads((tmp_path / "answers.json").read_text())
    temporary = Path(answers["temporary_folder"])
    assert (temporary.parent, temporary.exists()) == (tmp_path / "tmp", False)
    wanted = {
        "command_line": [str(tmp_path / "play.yml")],
        "setting": "memory",
        "move_play": "host",
        "temporary_folder": str(temporary),
        "parsed_sources": [str(tmp_path / "inventory/hosts")],
        "is_ignored_in_inventory": [False, True, True],
        "pattern_terms": [["a", "!b[0:1]"], ["2001:db8::1"]],
        "hosts_matching": ["w1", "w2"],
        "hosts_in_limit": ["cp1", "w2"],
        "untemplated_variables": True,
        "current_task": "private_parts",
        "task_variables": ["w1 p 192.0.2.22", ["cp1"]],
        "parameter_names": ["of_play", "of_role", "of_task", "other_folder"],
        "default_names": ["of_defaults"],
        "variables_of_absent_group": {"a": 1},
        "variables_in_folder": {"b": "all", "c": "group", "d": "host"},
        "variables_while_parsing": ["192.0.2.21", "local", 2, 1],
    }
    assert {name: answers[name] for name in wanted} == wanted
    functions = inspect.getmembers(private, inspect.isfunction)
    assert {name for name, function in functions if function.__module__ == private.__name__} == wanted.keys()


def test_no_action_of_ours_returns_skipped(converged):
    """From ansible-core 2.23 on, that is a warning."""
    result = converged.play(
        "- {hosts: all, gather_facts: false, roles: [kubehosts.cluster.etchosts]}", "-v", etchosts_known_down="w2"
    )

    assert result.rc == 0
    assert 'ok: [w2] => {"changed": false, "msg": "It is listed in etchosts_known_down."}' in result.output
    skips = [line for line in result.output.splitlines() if line.startswith("skipping:")]
    assert [line for line in skips if "No items in the list" not in line and "false_condition" not in line] == []
