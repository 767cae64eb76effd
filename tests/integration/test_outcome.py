"""The exit code, the recap and the summary tell the truth, however a run is started and whoever reads it."""

import json
import os
import re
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
@pytest.mark.smoke
def test_the_node_that_is_off_is_the_one_that_fails_and_the_summary_is_above_the_recap(w2_is_off):
    result = w2_is_off.run("scale")

    assert (result.rc, result.recap("failed"), result.recap("skipped") & {"w2"}) == (2, {"w2"}, set())
    # Ansible has other words for it if ssh ends before the module is sent. Both name the address.
    assert re.search(r"TASK .Update the hosts file(?s:(?!TASK).)*fatal: .w2.: FAILED!.*127\.0\.0\.1", result.output)
    assert result.summary[0] == "3 nodes: 2 unchanged, 1 unreachable."
    assert result.summary[1].startswith("ERROR unreachable on w2: ")
    assert "TASK" not in result.output.partition(result.summary[0])[2]


@pytest.mark.every_core
@pytest.mark.smoke
def test_no_play_runs_after_a_failed_run(w2_is_off):
    mark = w2_is_off.folder / "mark"
    later = f"- {{hosts: cp1, gather_facts: false, tasks: [{{ansible.builtin.raw: touch {mark}}}]}}"
    result = w2_is_off.play(f"- ansible.builtin.import_playbook: kubehosts.cluster.scale\n{later}\n")

    assert (result.rc, result.report["ok"], mark.exists()) == (2, False, False)


@pytest.mark.parametrize(
    ("playbook", "options", "refusal"),
    [
        pytest.param("uninstall", [WRITE_TASK], "Start the playbook from its beginning", marks=pytest.mark.every_core),
        ("scale", ["--start-at-task=Summary"], "Start the playbook from its beginning"),
        ("scale", ["--start-at-task=no such task"], "Start the playbook from its beginning"),
        ("audit", ["--start-at-task=Check that the names resolve"], "Start the playbook from its beginning"),
        ("scale", ["--tags=etchosts", "--skip-tags=always"], "--skip-tags always would skip"),
        ("audit", ["--skip-tags=tagged"], "--skip-tags tagged would skip"),
    ],
)
def test_an_option_that_would_leave_out_the_plan_is_refused(cluster, playbook, options, refusal):
    result = cluster.run(playbook, *options)

    assert (bool(result.rc), set(cluster.files().values())) == (True, {LOCALHOST})
    assert refusal in " ".join(result.output.split())


def test_a_run_that_starts_at_its_first_task_is_a_whole_run(w2_is_off):
    result = w2_is_off.run("scale", "--start-at-task=Derive the table from the whole inventory")

    # With this option Ansible gathers facts, and so may be the one to lose w2.
    assert (bool(result.rc), result.report["nodes"]["unchanged"], result.report["ok"]) == (True, ["cp1", "w1"], False)


def test_a_tag_on_the_import_selects_every_stage(cluster):
    result = cluster.play("- {ansible.builtin.import_playbook: kubehosts.cluster.scale, tags: own}", "--tags=own")

    assert (result.rc, result.summary[0]) == (0, "3 nodes: 3 changed.")


@pytest.mark.parametrize("playbook", ["scale", "uninstall"])
def test_tags_that_select_no_stage_touch_nothing_and_claim_nothing(converged, playbook):
    converged.boot("w2")
    before = converged.files()

    result = converged.run(playbook, "--tags", "etchost")

    assert (result.rc, result.kinds("warning"), converged.files()) == (0, {"nothing_ran"}, before)
    assert (result.summary[0], result.report["nodes"]["unchanged"]) == ("No node was looked at.", [])


def test_the_healthy_nodes_are_written_when_the_first_host_dropped_out_after_the_role(cluster):
    result = cluster.play("""
- {hosts: all, gather_facts: false, roles: [kubehosts.cluster.etchosts]}
- hosts: all
  gather_facts: false
  tasks:
    - ansible.builtin.add_host: {name: nfs, ip: 192.0.2.9}
    - ansible.builtin.ping:
      vars: {ansible_connection: ssh, ansible_host: 127.0.0.1, ansible_port: 1}
      when: inventory_hostname == 'cp1'
- ansible.builtin.import_playbook: kubehosts.cluster.scale
""")

    assert (bool(result.rc), result.summary[0]) == (True, "3 nodes: 2 changed, 1 left out.")
    assert cluster.block("w2")[-1] == "192.0.2.9 nfs.cluster.local nfs"


def test_a_role_under_serial_sums_up_when_a_middle_host_ends_the_play(cluster):
    cluster.hosts(THREE_NODES.replace("w1 ", f"w1 {DOWN} "))

    result = cluster.play("- {hosts: all, serial: 1, gather_facts: false, roles: [kubehosts.cluster.etchosts]}")

    assert (result.rc, result.report["ok"]) == (2, False)
    assert [lines[0] for lines in result.summaries] == ["3 nodes: 1 changed, 1 unreachable, 1 left out."]


def test_a_run_that_changes_nothing_prints_one_line_for_each_worker_and_few_others(cluster):
    hosts = [f"n{number} ip=192.0.2.{number}" for number in range(1, 7)]
    cluster.hosts("\n".join(["[kube_control_plane]", *hosts[:3], "[kube_node]", *hosts[3:]]))
    cluster.write()

    output = cluster.run("scale").output.partition("PLAY RECAP")[0]

    assert len([line for line in output.splitlines() if line]) <= 3 + 25


def test_the_summary_has_a_heading_of_its_own_where_ansible_holds_back_the_tasks(converged):
    result = converged.run("scale", env={"ANSIBLE_DISPLAY_SKIPPED_HOSTS": "no"})

    assert re.search(r"\nSUMMARY \*+\n3 nodes: 3 unchanged.\n", result.output)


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
