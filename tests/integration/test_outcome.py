"""The exit code, the recap and the summary tell the truth, however a run is started and whoever reads it."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.support.scratch_cluster import DOWN, LOCALHOST, REPO, THREE_NODES, tool

WRITE_TASK = "--start-at-task=Update the hosts file"


@pytest.fixture
def w2_is_off(converged):
    converged.hosts(THREE_NODES.replace("w2 ", f"w2 {DOWN} "))
    return converged


@pytest.mark.every_core
def test_the_node_that_is_off_is_the_one_that_fails_and_the_summary_is_above_the_recap(w2_is_off):
    result = w2_is_off.run("scale")

    assert (result.rc, result.recap("failed"), result.recap("ignored")) == (2, {"w2"}, set())
    assert result.summary[0] == "3 nodes: 2 unchanged, 1 unreachable."
    assert result.summary[1].startswith("ERROR unreachable on w2: ")
    assert "TASK" not in result.output.partition(result.summary[0])[2]


@pytest.mark.every_core
def test_no_play_runs_after_a_failed_run(w2_is_off):
    mark = w2_is_off.folder / "mark"
    later = f"- {{hosts: cp1, gather_facts: false, tasks: [{{ansible.builtin.raw: touch {mark}}}]}}"
    result = w2_is_off.play(f"- ansible.builtin.import_playbook: kubehosts.cluster.scale\n{later}\n")

    assert (result.rc, result.report["ok"], mark.exists()) == (2, False, False)


@pytest.mark.every_core
def test_uninstall_started_at_its_write_task_writes_nothing(cluster):
    result = cluster.run("uninstall", WRITE_TASK)

    assert (result.rc, set(cluster.files().values())) == (2, {LOCALHOST})
    assert "Start the playbook from its beginning" in result.output


@pytest.mark.parametrize(
    ("playbook", "option"),
    [
        ("scale", WRITE_TASK),
        ("scale", "--start-at-task=Derive the table from the whole inventory"),
        ("scale", "--skip-tags=always"),
        ("audit", "--start-at-task=Check that the names resolve"),
        ("audit", "--start-at-task=Derive the table from the whole inventory"),
        pytest.param("audit", "--skip-tags=always", marks=pytest.mark.every_core),
    ],
)
def test_no_option_turns_a_failure_into_a_success(w2_is_off, playbook, option):
    if playbook == "audit":
        w2_is_off.hosts(THREE_NODES)
        w2_is_off.boot("w2")
    assert w2_is_off.run(playbook, option).rc != 0


@pytest.mark.parametrize("playbook", ["scale", "uninstall"])
def test_tags_that_select_no_stage_touch_nothing(converged, playbook):
    converged.boot("w2")
    before = converged.files()

    result = converged.run(playbook, "--tags", "other")

    assert (result.rc, result.kinds("warning"), converged.files()) == (0, {"nothing_ran"}, before)


def test_a_host_named_like_the_controller_does_not_hide_a_failure(converged):
    converged.hosts(THREE_NODES.replace("w2 ", f"w2 {DOWN} ") + "[other]\n127.0.0.1\n")
    assert converged.run("scale").recap("failed") == {"w2"}


def test_a_callback_that_prints_json_gets_only_json_and_the_summary_as_a_list(w2_is_off):
    settings = {
        "ANSIBLE_STDOUT_CALLBACK": "json_lines",
        "ANSIBLE_CALLBACK_PLUGINS": str(REPO / "tests/support/callbacks"),
    }
    result = w2_is_off.run("scale", env=settings)

    results = [json.loads(line) for line in result.output.splitlines() if line.startswith("{")]
    assert [one["summary"][0] for one in results if "summary" in one][-1] == "3 nodes: 2 unchanged, 1 unreachable."
    assert not [line for line in result.output.splitlines() if line.startswith(("3 nodes", "ERROR", "  Fix"))]


def test_ansible_runner_gets_the_failed_hosts_and_the_report(w2_is_off):
    folder = w2_is_off.folder
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    arguments = ("run", folder, "--project-dir", REPO, "-p", "scale.yml", "--ident", "run", "--json")

    done = tool("ansible-runner", *arguments, env={"PATH": path})

    events = [json.loads(file.read_text()) for file in folder.glob("artifacts/run/job_events/*.json")]
    (stats,) = [event["event_data"] for event in events if event["event"] == "playbook_on_stats"]
    assert (done.returncode, stats["failures"], stats["dark"]) == (2, {"w2": 1}, {})
    assert stats["artifact_data"] == {"kubehosts": json.loads((folder / "report.json").read_text())}
