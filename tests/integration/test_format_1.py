"""format1/ has an inventory, its nodes' files before and after a run of commit 4e2017b, and that run's report."""

import json
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("format1")


def files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


@pytest.fixture
def boot(cluster):
    def with_files(state):
        cluster.file("w2").unlink()
        cluster.hosts((STORED / "inventory.ini").read_text())
        for node, content in files(STORED / state).items():
            cluster.file(node).write_bytes(content)

    return with_files


def test_its_files_need_no_change_pass_an_audit_and_are_uninstalled_exactly(cluster, boot):
    boot("after")

    assert cluster.run("scale").summary[0] == "3 nodes: 3 unchanged."
    assert files(cluster.folder / "nodes") == files(STORED / "after")
    assert cluster.run("audit").summary[0].startswith("Audit of 3 nodes: no problems.")
    assert cluster.run("uninstall").rc == 0
    assert files(cluster.folder / "nodes") == files(STORED / "before")


def test_the_same_run_gives_the_same_files_and_a_report_that_has_only_gained_keys(cluster, boot):
    boot("before")
    stored = json.loads((STORED / "report.json").read_text())

    report = cluster.run("scale").report

    assert files(cluster.folder / "nodes") == files(STORED / "after")
    report["nodes"] = {state: report["nodes"][state] for state in stored["nodes"]}
    for finding in (*report["findings"], *stored["findings"]):
        assert finding.pop("detail")  # Its wording is for people, and no part of the format.
    assert {key: report[key] for key in stored} == stored
