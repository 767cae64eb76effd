"""Tags select stages by the rules by which Ansible selects tasks."""

import itertools

import pytest
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.block import Block
from ansible.playbook.play import Play
from ansible.playbook.task import Task
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._ansible.command_line import selected_stages

WORDS = ("all", "tagged", "untagged", "never", "verify", "own", "other")


@pytest.mark.parametrize("inherited", [[], ["own"], ["own", "never"]])
@pytest.mark.parametrize(("playbook", "tags"), [("scale", ["verify"]), ("audit", [])])
def test_a_stage_runs_just_when_a_task_with_its_tag_would(inherited, playbook, tags):
    task = Task(block=Block(play=Play()))
    task.set_loader(DataLoader())
    task.tags = [*inherited, *tags]

    for only, skip in itertools.product(itertools.combinations(WORDS, 2), [(), *([word] for word in WORDS)]):
        wanted = task.evaluate_tags(only, skip, {})
        assert ("verify" in selected_stages(playbook, inherited, only, skip)) is wanted, (only, skip)


def test_writing_brings_the_pods_along_unless_they_are_left_out():
    assert selected_stages("scale", [], ["etchosts"], []) == ["write", "refresh"]
    assert selected_stages("scale", [], ["etchosts"], ["refresh"]) == ["write"]
