"""audit.yml on scratch files. The lab tests the kinds that need a real node or cluster."""

import shlex

import pytest

from tests.support.scratch_cluster import LOCALHOST, THREE_LINES, tool


def test_a_clean_cluster_takes_one_line(converged):
    result = converged.run("audit")

    (line,) = result.summary
    assert (result.rc, converged.module_runs()) == (0, 3)
    assert line.startswith("Audit of 3 nodes: no problems. The pods, the resolver and the API were not checked")


def test_lines_that_others_wrote_count_on_a_cluster_that_never_used_the_collection(cluster):
    lines = "\n".join(THREE_LINES) + "\n"
    cluster.boot("cp1", text=LOCALHOST + lines)
    cluster.boot("w1", text=f"{LOCALHOST}# Ansible inventory hosts BEGIN\n{lines}# Ansible inventory hosts END\n")
    cluster.boot("w2", text=LOCALHOST + lines.replace(f"{THREE_LINES[1]}\n", ""))

    result = cluster.run("audit")

    assert [(found["kind"], found["nodes"], found["detail"]) for found in result.report["findings"]] == [
        ("drift_missing", ["w2"], "the hosts file lacks w1 w1.cluster.local (found nothing, want 192.0.2.21).")
    ]


@pytest.mark.every_core
def test_each_fault_has_its_kind_and_its_command_clears_it(converged):
    text = converged.file("w1").read_text()
    converged.boot("cp1", text=text.replace("192.0.2.22", "192.0.2.99") + "192.0.2.77 w1\n")
    converged.boot("w1", text=text.replace(THREE_LINES[0], "192.0.2.5 gone").replace(LOCALHOST, ""))
    converged.boot("w2", text=text + "# END kubehosts cluster nodes\n")
    converged.file("w2").chmod(0o600)
    before = sorted(converged.folder.glob("nodes/*")), converged.files()

    result = converged.run("audit")

    assert result.rc != 0
    assert (sorted(converged.folder.glob("nodes/*")), converged.files()) == before
    assert {found["kind"]: found["nodes"] for found in result.report["findings"]} == {
        "drift_wrong": ["cp1"],
        "conflict": ["cp1"],
        "drift_missing": ["w1"],
        "drift_left_over": ["w1"],
        "localhost_missing": ["w1"],
        "stray_marker": ["w2"],
        "file_mode": ["w2"],
    }
    assert "found 192.0.2.99, want 192.0.2.22" in result.findings("drift_wrong")[0]["detail"]
    assert "line 7" in result.findings("conflict")[0]["detail"]
    for fix in dict.fromkeys(found["fix"] for found in result.report["findings"]):
        tool(*shlex.split(fix.rpartition(", run ")[2]))  # Each fails until the control plane's conflict is gone.
    assert converged.run("audit").report["findings"] == []


def test_ignored_kinds_do_not_count_and_a_misspelt_one_is_an_error(converged):
    converged.file("w2").chmod(0o600)

    assert converged.run("audit", "-e", "etchosts_audit_ignore=file_mode").rc == 0
    assert "file_mod" in converged.run("audit", "-e", "etchosts_audit_ignore=file_mod").summary[1]
