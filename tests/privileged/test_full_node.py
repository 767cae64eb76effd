"""A node whose temporary folder is full."""

import pytest

from tests.support.scratch_cluster import NODE_PYTHON, THREE_LINES, THREE_NODES, ScratchCluster


@pytest.mark.parametrize("playbook", ["scale", "audit"])
def test_the_recap_blames_that_node_and_the_summary_gives_the_cause(tmp_path, playbook):
    cluster, full = ScratchCluster(tmp_path), tmp_path / "full"
    full.mkdir()
    script = f'mount -t tmpfs -o size=4k none {full} && TMPDIR={full} exec {NODE_PYTHON} "$@"'
    python = cluster.put("cramped", f"#!/bin/sh\nexec unshare --mount sh -c '{script}' - \"$@\"\n")
    python.chmod(0o755)
    cluster.hosts(THREE_NODES.replace("w2 ", f"w2 ansible_python_interpreter={python} "))
    cluster.boot("cp1", "w1", "w2", text="\n".join(["127.0.0.1 localhost", *THREE_LINES, ""]))

    result = cluster.run(playbook)

    assert (result.rc, result.recap("failed"), result.report["nodes"]["failed"]) == (2, {"w2"}, ["w2"])
    assert result.summary[-2].startswith("ERROR failed on w2: ")
    assert "No space left on device" in result.summary[-2]
