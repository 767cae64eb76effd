"""A command that we print does what the user asked for, and no more."""

import shlex

import pytest

from tests.support.scratch_cluster import LOCALHOST, THREE_LINES, tool


def fix(result, kind):
    return shlex.split(result.findings(kind)[0]["fix"])


@pytest.mark.parametrize(("playbook", "options"), [("scale", ["--skip-tags", "restart"]), ("audit", ["--check"])])
def test_the_fix_for_a_limit_is_the_same_command_without_it(converged, playbook, options):
    result = converged.run(playbook, "--limit", "w2", *options)

    assert fix(result, "left_out") == [
        *("ansible-playbook", "-i", str(converged.inventory), f"playbooks/{playbook}.yml", *options)
    ]
    if result.rc:
        assert "w2 itself is in order. The run as a whole fails because of left_out on cp1, w1." in result.output


def test_an_uninstall_with_a_limit_is_what_the_user_wants(converged):
    result = converged.run("uninstall", "--limit", "w2")

    assert (result.rc, result.report["findings"], "Fix" in result.output) == (0, [], False)
    assert result.summary[-1].startswith("Names that stop resolving on w2,")


@pytest.mark.parametrize(("playbook", "kind"), [("scale", "left_out"), ("audit", "drift_missing")])
def test_a_playbook_that_imports_ours_keeps_its_variables(cluster, playbook, kind):
    text = f"- ansible.builtin.import_playbook: kubehosts.cluster.{playbook}\n  vars: {{etchosts_domain: k.test}}\n"

    result = cluster.play(text, "--limit", "w2")

    assert tool(*fix(result, kind)).returncode == 0
    assert cluster.block("w1") == [line.replace("cluster.local", "k.test") for line in THREE_LINES]


def test_a_run_without_restarts_is_advised_none(converged):
    converged.boot("w2")

    assert fix(converged.run("scale", "--tags", "verify"), "drift_missing")[-2:] == ["--skip-tags", "restart"]


def test_a_fix_with_a_value_that_was_withheld_does_not_run_without_it(cluster):
    result = cluster.run("scale", "--limit", "w2", "-e", "site=north")

    assert (tool(*fix(result, "left_out")).returncode, cluster.file("w1").read_text()) == (1, LOCALHOST)


def test_other_tools_lines_are_named_with_a_fix_that_loses_nothing(cluster):
    kubekey = "# kubekey hosts BEGIN\n192.0.2.99 w2\n# kubekey hosts END\n"
    cluster.boot("cp1", text=f"{LOCALHOST}# --- BEGIN PVE ---\n127.0.1.1 cp1\n# --- END PVE ---\n")
    cluster.boot("w1", text=LOCALHOST + kubekey)
    cluster.boot("w2", text=f"{LOCALHOST}192.0.2.11 sealos.hub\n")

    result = cluster.write(etchosts_on_own_loopback="remove")

    found = {one["nodes"][0]: one for one in result.report["findings"]}
    assert 'line 3 (written by the owner of "# --- BEGIN PVE ---") maps cp1 to 127.0.1.1' in found["cp1"]["detail"]
    assert found["w1"]["fix"].endswith('etchosts_adopt: ["# kubekey hosts {mark}"]')
    assert found["w2"]["fix"].lower().index("move") < found["w2"]["fix"].index("delete")
    assert cluster.write(etchosts_adopt=["# kubekey hosts {mark}"]).rc == 0


def test_a_pattern_takes_over_one_block_for_each_host(cluster):
    old = "".join(
        f"# BEGIN ANSIBLE MANAGED BLOCK {name}\n192.0.2.{last} {name}\n# END ANSIBLE MANAGED BLOCK {name}\n"
        for name, last in (("cp1", 11), ("w1", 99), ("wiki", 80))
    )
    cluster.boot("w2", text=LOCALHOST + old)

    assert cluster.write(etchosts_adopt="# BEGIN ANSIBLE MANAGED BLOCK *").rc == 0
    assert cluster.file("w2").read_text() == cluster.file("w1").read_text() + "192.0.2.80 wiki\n"
