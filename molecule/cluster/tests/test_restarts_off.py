"""rolling_restart_enabled, set in the inventory."""

import json

from tools.lab.cluster import CONTROL_PLANES, CP2
from tools.lab.workloads import apiserver_hosts

ROLE = [{"hosts": "all", "gather_facts": False, "roles": ["kubehosts.cluster.rolling_restart"]}]


def test_false_restarts_nothing_and_the_names_work(triple, tmp_path):
    triple.variables.update(rolling_restart_enabled=False, rolling_restart_force=True, rolling_restart_workers=True)
    name, _address = triple.add_name()
    (tmp_path / "role.yml").write_text(json.dumps(ROLE))
    before = triple.pids()

    results = [triple.scale(), triple.play(tmp_path / "role.yml")]

    assert [(result.rc, result.report["restarted"]) for result in results] == [(0, [])] * 2
    assert triple.restarted_since(before) == set()
    assert all(name in apiserver_hosts(node) for node in CONTROL_PLANES)


def test_it_may_be_set_for_one_host(triple):
    triple.host_variables[CP2.name]["rolling_restart_enabled"] = False
    triple.add_name()

    result = triple.scale("--check")

    assert (result.rc, [item["node"] for item in result.report["restarted"]]) == (0, ["cp1", "cp3"])
