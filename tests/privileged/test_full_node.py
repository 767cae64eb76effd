"""A node that is out of space."""

import pytest

from tests.support.scratch_cluster import NODE_PYTHON, THREE_LINES, THREE_NODES, ScratchCluster


def cluster_with_python(folder, command):
    """On w2, the command runs in place of Python."""
    cluster = ScratchCluster(folder)
    python = cluster.put("cramped", f"#!/bin/sh\nexec {command}\n")
    python.chmod(0o755)
    cluster.hosts(THREE_NODES.replace("w2 ", f"w2 ansible_python_interpreter={python} "))
    cluster.boot("cp1", "w1", "w2", text="\n".join(["127.0.0.1 localhost", *THREE_LINES, ""]))
    return cluster


def test_a_visit_needs_no_room_in_the_temporary_folder(tmp_path):
    full = tmp_path / "full"
    full.mkdir()
    script = f'mount -t tmpfs -o size=4k none {full} && TMPDIR={full} exec {NODE_PYTHON} "$@"'
    cluster = cluster_with_python(tmp_path, f"unshare --mount sh -c '{script}' - \"$@\"")

    result = cluster.run("scale")

    assert (result.rc, result.recap("changed")) == (0, {"cp1", "w1", "w2"})
    assert cluster.block("w2") == list(THREE_LINES)


@pytest.mark.parametrize("playbook", ["scale", "audit"])
def test_if_its_python_dies_the_recap_blames_that_node_and_the_summary_gives_the_cause(tmp_path, playbook):
    cluster = cluster_with_python(tmp_path, f"""{NODE_PYTHON} -c 'open("/dev/full", "wb", 0).write(b"x")'""")

    result = cluster.run(playbook)

    assert (result.rc, result.recap("failed"), result.report["nodes"]["failed"]) == (2, {"w2"}, ["w2"])
    assert result.summary[-2].startswith("ERROR failed on w2: ")
    assert "No space left on device" in result.summary[-2]
