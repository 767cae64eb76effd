"""scale.yml, preview.yml and uninstall.yml, end to end on scratch files."""

import json
import shlex

import pytest

from tests.support.scratch_cluster import BEGIN, DOWN, END, LOCALHOST, REPO, THREE_LINES, THREE_NODES, tool

W3 = "192.0.2.23 w3.cluster.local w3"


@pytest.mark.every_core
def test_old_group_names_upper_case_and_etcd_only_nodes(cluster, tmp_path):
    cluster.hosts(
        "[kube-master]\nMST1 ip=192.0.2.1\n[kube-node]\nWRK1 ansible_host=192.0.2.2\n[etcd]\nETC1 ip=192.0.2.3\n"
    )

    result = cluster.run(REPO / "scale.yml", cwd=tmp_path, env={"ANSIBLE_COLLECTIONS_PATH": str(tmp_path)})

    assert result.rc == 0
    for node in ("MST1", "WRK1", "ETC1"):
        assert cluster.block(node) == [
            "192.0.2.3 etc1.cluster.local etc1",
            "192.0.2.1 mst1.cluster.local mst1",
            "192.0.2.2 wrk1.cluster.local wrk1",
        ]


def test_a_run_with_nothing_to_do_takes_one_module_run_a_node_and_one_line(converged):
    before = converged.files()

    result = converged.run("scale")

    assert (result.rc, result.summary) == (0, ["3 nodes: 3 unchanged."])
    assert converged.files() == before
    assert converged.module_runs() == 3
    assert "changed: [" not in result.output
    assert "WARNING" not in result.output


@pytest.mark.every_core
@pytest.mark.smoke
def test_check_mode_touches_nothing_and_gives_the_real_summary(converged):
    converged.hosts(THREE_NODES.replace("192.0.2.22", "192.0.2.99") + "w3 ip=192.0.2.23\n")
    converged.boot("w3")
    before = sorted(converged.folder.glob("nodes/*")), converged.files()

    dry = converged.run("scale", "--check", "--diff")
    assert (sorted(converged.folder.glob("nodes/*")), converged.files()) == before
    real = converged.run("scale")

    assert f"+{W3}" in dry.output
    assert dry.summary[1:] == real.summary
    assert real.summary[:2] == [
        "4 nodes: 4 changed.",
        "3 nodes (cp1, w1, w2): added w3 (192.0.2.23); moved w2 (192.0.2.22 -> 192.0.2.99)",
    ]


@pytest.mark.every_core
@pytest.mark.smoke
def test_every_inventory_error_comes_once_and_nothing_is_written(cluster):
    cluster.hosts(
        THREE_NODES.replace("192.0.2.21", "192.0.2.021")
        + "w3 ip=192.0.2.22\nw4 ip='{{ ansible_facts.eth9.ipv4.address }}'\nw5 ip=192.0.2.25 etchosts_on_conflict=no\n"
    )
    before = cluster.files()

    result = cluster.run("scale")

    assert result.rc != 0
    assert cluster.files() == before
    assert result.output.count("192.0.2.021") == 1
    text = "\n".join(result.summary)
    assert 'w1: ip is "192.0.2.021", which is not an IP address (leading zero)' in text
    assert "w2 (from ip), w3 (from ip) have the same address" in text
    assert "w4: ip can't be templated" in text
    assert 'w5: etchosts_on_conflict is "no"' in text


def test_a_limit_gives_the_full_table_then_fails_with_the_command_that_finishes(converged):
    converged.hosts(THREE_NODES + "w3 ip=192.0.2.23\n")

    warned = converged.write("--limit", "w3")
    failed = converged.run("scale", "--limit", "w3")

    assert (warned.rc, warned.findings("left_out")[0]["severity"]) == (0, "warning")
    assert converged.block("w3") == [*THREE_LINES, W3]
    assert converged.block("w1") == THREE_LINES
    (finding,) = failed.findings("left_out")
    assert (failed.rc, finding["nodes"]) == (2, ["cp1", "w1", "w2"])
    assert tool(*shlex.split(finding["fix"])).returncode == 0
    assert converged.block("w1") == [*THREE_LINES, W3]


@pytest.mark.every_core
@pytest.mark.smoke
def test_a_down_node_whose_address_is_a_fact_keeps_its_line_in_place(converged):
    converged.hosts(THREE_NODES.replace("w1 ip=192.0.2.21", f"w1 {DOWN}") + "w3 ip=192.0.2.23\n")

    result = converged.run("scale")

    assert result.rc != 0
    assert result.report["nodes"]["unreachable"] == ["w1"]
    assert "unreachable (w1)" in result.output
    assert converged.block("cp1") == converged.block("w3") == [*THREE_LINES, W3]


def test_the_summary_and_report_come_even_when_every_node_is_down(cluster):
    cluster.hosts(f"[kube_control_plane]\ncp1 ip=192.0.2.11 {DOWN}\n[kube_node]\nw1 ip=192.0.2.21 {DOWN}\n")

    for playbook in ("scale", "audit"):
        result = cluster.run(playbook)

        assert (result.rc, result.report["ok"], result.report["nodes"]["unreachable"]) == (2, False, ["cp1", "w1"])


@pytest.mark.parametrize("group", ["kube_node", "all"])
def test_a_task_that_ansible_cannot_even_start_fails_the_run(cluster, group):
    cluster.hosts(THREE_NODES + f"[{group}:vars]\nansible_become=true\nansible_become_method=no_such_plugin\n")

    result = cluster.run("scale")

    assert result.rc != 0
    assert cluster.file("w1").read_text() == LOCALHOST


@pytest.mark.parametrize(("hosts", "limit"), [("", ()), (THREE_NODES + "[other]\nnfs ip=192.0.2.9\n", ("-l", "nfs"))])
def test_a_run_that_reaches_no_node_is_no_success(cluster, hosts, limit):
    cluster.hosts(hosts)

    result = cluster.run("scale", *limit)

    assert result.rc != 0
    assert "nothing_ran" in result.output


def test_a_cut_down_inventory_is_refused_until_confirmed(cluster):
    cluster.hosts("[etchosts_nodes]\nn1\n[all]\n" + "".join(f"n{i} ip=192.0.2.{i}\n" for i in range(1, 10)))
    cluster.write()
    cluster.hosts("[etchosts_nodes]\nn1\n[all]\n" + "".join(f"n{i} ip=192.0.2.{i}\n" for i in range(1, 4)))

    refused = cluster.write()
    assert (refused.rc, len(cluster.block("n1"))) == (2, 9)
    detail = refused.findings("loss_guard")[0]["detail"]
    assert all(word in detail for word in ["n4 (192.0.2.4 -> removed)", "n9", "-e etchosts_max_loss=100%"])

    assert cluster.write("-e", "etchosts_max_loss=100%").rc == 0
    assert len(cluster.block("n1")) == 3


def test_excluded_hosts_go_without_contact_and_without_the_guard(converged):
    result = converged.run("scale", "-e", "etchosts_exclude=w1,w2")

    assert (result.rc, converged.module_runs()) == (0, 1)
    assert converged.block("cp1") == THREE_LINES[:1]


def test_verify_alone_looks_at_the_files(converged):
    converged.boot("w2")

    result = converged.run("scale", "--tags", "verify")

    assert (result.rc, result.findings("drift_missing")[0]["nodes"]) == (2, ["w2"])
    assert converged.file("w2").read_text() == LOCALHOST


def test_services_keep_their_lines_when_the_api_is_not_read(converged):
    line = "10.96.0.5 reg.infra.svc.cluster.local reg.infra.svc"
    converged.boot("w1", text=converged.file("w1").read_text().replace("# END", f"{line}\n# END"))

    result = converged.write("--limit", "w1", etchosts_services=[{"namespace": "infra", "name": "reg"}])

    assert result.rc == 0
    assert "services_kept" in result.kinds("warning")
    assert converged.block("w1") == [*THREE_LINES, line]


@pytest.mark.parametrize(
    ("batch", "workers", "failed"),
    [("20%", True, ["w1", "w2"]), (0, True, ["w1", "w2"]), (-1, False, []), (None, True, [])],
)
def test_a_batch_size_that_is_no_number_above_0_is_refused_and_does_not_cut_the_run_short(
    converged, batch, workers, failed
):
    result = converged.run("scale", rolling_restart_batch=batch, rolling_restart_workers=workers)

    assert (result.rc, result.report["nodes"]["failed"]) == (2 if failed else 0, failed)
    assert (f"rolling_restart_batch is {json.dumps(batch)}" in str(result.summary)) is bool(failed)


@pytest.mark.every_core
@pytest.mark.smoke
def test_the_report_goes_to_awx_even_from_a_failed_run(converged):
    result = converged.run("scale", "--limit", "w1", env={"ANSIBLE_SHOW_CUSTOM_STATS": "1"})

    stats = json.JSONDecoder().raw_decode(result.output.partition("RUN: ")[2])[0]
    assert result.rc != 0
    assert stats == {"kubehosts": result.report}


def test_a_report_that_cannot_be_written_fails_the_run(converged):
    result = converged.write(etchosts_report=f"{converged.file('w1')}/report.json")

    assert result.rc != 0
    assert "etchosts_report could not be written" in result.output


def test_preview_shows_each_source_and_connects_to_nothing(cluster):
    cluster.hosts(
        THREE_NODES
        + "w3 ansible_host=192.0.2.23\nw4\n[other]\nnfs ip=192.0.2.9 ansible_connection=not.installed.here\n"
    )

    result = cluster.run("preview", "--limit", "nfs")

    assert (result.rc, cluster.module_runs()) == (0, 0)
    assert result.summary[3:] == [
        f"{THREE_LINES[2]}  # w2, from ip",
        f"{W3}  # w3, from ansible_host unless its facts or its Node give another",
        "# w4: its line is not known without its facts. So far: w4.cluster.local w4",
        "192.0.2.9 nfs.cluster.local nfs  # nfs, from ip, not a node",
        "# Nodes, since they are in the group kube_control_plane: cp1",
        "# Nodes, since they are in the group kube_node: w1, w2, w3, w4",
        "# Not in a group of the cluster, so nodes only if the cluster has a Node of that name and address: nfs",
    ]


@pytest.mark.every_core
def test_uninstall_gives_the_bytes_back_whatever_the_addresses_are(converged):
    converged.hosts(THREE_NODES.replace("192.0.2.21", "not-an-address"))
    converged.boot("w2", text=converged.file("w2").read_text() + "192.0.2.11 cp1\n")

    result = converged.run("uninstall")

    assert result.rc == 0
    assert converged.files() == {"cp1": LOCALHOST, "w1": LOCALHOST, "w2": LOCALHOST + "192.0.2.11 cp1\n"}
    lost = {tuple(group["nodes"]): group["names"] for group in result.report["no_longer_resolve"]}
    assert set(lost["cp1", "w1"]) - set(lost["w2",]) == {"cp1"}
    assert "w1.cluster.local" in result.summary[1]


@pytest.mark.parametrize("playbook", ["audit", "preview"])
def test_an_empty_inventory_fails_and_still_gives_a_report(cluster, playbook):
    cluster.hosts("")

    result = cluster.run(playbook)

    assert (result.rc, result.kinds("error"), result.kinds("warning", "note")) == (2, {"nothing_ran"}, set())


def test_removing_n1_keeps_n10_and_a_localhost_line_led_by_an_alias(cluster):
    theirs = "127.0.0.1 myalias localhost # keep\n"
    cluster.boot("n10", text=theirs)
    cluster.hosts("[etchosts_nodes]\nn10 ip=192.0.2.10\n[other]\nn1 ip=192.0.2.1\n")
    assert cluster.write().rc == 0
    assert cluster.block("n10") == ["192.0.2.10 n10", "192.0.2.1 n1"]

    cluster.hosts("[etchosts_nodes]\nn10 ip=192.0.2.10\n")
    assert cluster.write().rc == 0

    assert cluster.file("n10").read_text() == f"{theirs}{BEGIN}\n192.0.2.10 n10\n{END}\n"


def test_a_known_down_node_that_goes_by_its_address_keeps_its_line(converged):
    hosts = THREE_NODES.replace("w1 ip=192.0.2.21", "192.0.2.21 ip='{{ ansible_facts.eth1.ipv4.address }}'")
    converged.hosts(hosts + "w3 ip=192.0.2.23\n")

    result = converged.run("scale", "-e", "etchosts_known_down=192.0.2.21")

    assert (result.rc, sorted(converged.block("cp1"))) == (0, [*THREE_LINES, W3])
    assert not any("keep" in text for text in converged.files().values())


def test_settings_as_people_type_them_in_an_ini_file(cluster):
    settings = "etchosts_exclude=w2  # replaced by w1\netchosts_domain=no\netchosts_domian=k.test\n"
    cluster.hosts(f"{THREE_NODES}[all:vars]\n{settings}")

    result = cluster.write("-e", "db_pin=73914", "--limit", "w1")

    assert cluster.block("w1") == ["192.0.2.11 cp1", "192.0.2.21 w1"]
    assert result.findings("suspect_setting")[0]["detail"].endswith("The nearest is etchosts_domain.")
    assert "(as before)" in result.findings("left_out")[0]["fix"]
    assert "73914" not in result.output + json.dumps(result.report)


@pytest.mark.every_core
def test_ansibles_patterns_exclude_but_do_not_pass_the_loss_guard(converged):
    result = converged.write("-e", "etchosts_exclude=w*")
    assert (result.rc, result.findings("loss_guard")[0]["nodes"]) == (2, ["cp1"])


def test_installers_variables_correct_a_block_that_was_derived_without_them(cluster):
    hosts = "[rke2_servers]\nbox0 ansible_host=192.0.2.1 {}\n[rke2_agents]\nbox1 ansible_host=192.0.2.2 {}\n"
    cluster.boot("box0", "box1", text=f"{LOCALHOST}{BEGIN}\n192.0.2.1 box0\n192.0.2.2 box1\n{END}\n")
    cluster.hosts(hosts.format("node_ip=198.51.100.1 node_name=srv-a", "node_ip=198.51.100.2"))

    assert "box0 (192.0.2.1 -> 198.51.100.1)" in cluster.write().findings("loss_guard")[0]["detail"]
    assert cluster.write(etchosts_max_loss="100%").rc == 0
    assert cluster.block("box1") == ["198.51.100.1 srv-a box0", "198.51.100.2 box1"]


def test_control_planes_are_known_by_their_groups_words_and_other_servers_are_left_alone(cluster):
    cluster.hosts(THREE_NODES.replace("kube_control_plane", "control-plane") + "[db_servers]\ndb ip=192.0.2.9\n")

    result = cluster.run("scale")

    assert (result.rc, result.report["control_planes"], cluster.module_runs()) == (0, ["cp1"], 3)
    assert (len(cluster.block("cp1")), result.summary[-1]) == (
        4,
        "These hosts are in the table, but were not written, since they are not nodes: db",
    )
