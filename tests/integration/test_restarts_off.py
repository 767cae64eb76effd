"""rolling_restart_enabled, and the tags that --list-tags shows."""

import re

import pytest

from tests.support.scratch_cluster import LOCALHOST, tool

pytestmark = pytest.mark.every_core


def test_false_in_the_inventory_is_the_same_as_skipping_the_tag(converged):
    skipped = converged.run("scale", "--skip-tags", "restart", rolling_restart_force=True)
    converged.put("inventory/group_vars/all/restarts.yml", "rolling_restart_enabled: false\n")

    disabled = converged.run("scale", rolling_restart_force=True)

    assert (disabled.rc, disabled.report) == (0, skipped.report)
    # The hosts of a task finish in any order.
    assert sorted(disabled.output.splitlines()) == sorted(skipped.output.splitlines())


def test_a_bad_value_is_refused_before_anything_is_written(cluster):
    cluster.put("inventory/host_vars/w2.yml", "rolling_restart_enabled: never\n")

    result = cluster.run("scale")

    (finding,) = result.findings("invalid_inventory")
    assert (finding["nodes"], set(cluster.files().values())) == (["w2"], {LOCALHOST})
    assert finding["detail"].startswith("rolling_restart_enabled is ")


def test_every_documented_tag_is_listed(cluster):
    listed = tool("ansible-playbook", "-i", cluster.inventory, "scale.yml", "--list-tags").stdout

    tags = {tag for found in re.findall(r"TASK TAGS: \[(.*)\]", listed) for tag in found.split(", ")}
    assert tags == {"always", "etchosts", "refresh", "restart", "verify", "dns"}
