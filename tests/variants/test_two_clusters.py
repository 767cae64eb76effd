"""The lab's two clusters in one inventory, whose groups of roles span both."""

from tools.lab import baseline, playbooks
from tools.lab.admin import Admin
from tools.lab.cluster import CONTROL_PLANES, CP1, SINGLE, SOLO, TRIPLE, W1, WA
from tools.lab.observe import resolves

NEW = "192.0.2.121"


def test_a_run_stops_until_etchosts_cluster_says_which_is_meant(tmp_path):
    for cluster in (SINGLE, TRIPLE):
        baseline.establish(cluster)
    lab, prod = Admin(SINGLE, tmp_path), Admin(TRIPLE, tmp_path)
    groups = {"lab": lab.nodes, "prod": prod.nodes, "masters": [*CONTROL_PLANES, SOLO], "nodes": [W1, WA]}
    variables = {"etchosts_domain": "cluster.local", "etchosts_extra_entries": [{"address": NEW, "names": "new"}]}
    inventory = playbooks.write_inventory(tmp_path / "both.yml", groups, variables)
    before = lab.state(), prod.state()

    for limit in ((), ("--limit", "lab")):
        mixed = lab.play("scale.yml", *limit, inventory=inventory)
        assert (mixed.rc, (lab.state(), prod.state())) == (2, before)
        assert "etchosts_cluster" in mixed.findings("invalid_inventory")[0]["detail"]

    chosen = lab.play("scale.yml", inventory=inventory, etchosts_cluster="lab")
    assert (chosen.rc, chosen.report["nodes"]["changed"], prod.state()) == (0, ["solo", "wa"], before[1])
    assert [resolves(WA, name) for name in ("new", SOLO.name, CP1.name)] == [NEW, SOLO.address, ""]
    baseline.restore(SINGLE)
