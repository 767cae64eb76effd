"""Our playbooks read the group_vars and host_vars that the user's own plays read."""

import shlex

import pytest

from tests.support.scratch_cluster import LOCALHOST, REPO, tool

HOSTS = "[masters]\ncp1 ansible_host=203.0.113.11\n[workers]\nw1 ip=192.0.2.21\nw2 ip=192.0.2.22\n"
LINES = ["192.0.2.11 cp1", "192.0.2.22 w2"]
IMPORT = "- ansible.builtin.import_playbook: {}\n"
ROLE = "- {hosts: all, gather_facts: false, roles: [kubehosts.cluster.etchosts]}\n"


@pytest.fixture
def project(cluster):
    """A folder with variables of its own, apart from the inventory's."""
    cluster.hosts(HOSTS)
    cluster.put("project/host_vars/cp1.yml", "ip: 192.0.2.11\n")
    cluster.put("project/group_vars/all.yml", "etchosts_exclude: w1\n")
    cluster.put("project/site.yml", IMPORT.format("kubehosts.cluster.scale"))
    return cluster.folder / "project"


def assert_written(cluster, result, lines=LINES):
    assert result.rc == 0
    assert (cluster.block("cp1"), cluster.block("w2"), cluster.file("w1").read_text()) == (lines, lines, LOCALHOST)


def assert_stopped(cluster, result, advice):
    assert (result.rc, set(cluster.files().values())) == (2, {LOCALHOST})
    assert advice in result.summary[1]


@pytest.mark.every_core
@pytest.mark.smoke
@pytest.mark.parametrize("playbook", ["kubehosts.cluster.scale", "site.yml"])
def test_the_projects_variables_count(cluster, project, playbook):
    assert_written(cluster, cluster.run(playbook, cwd=project))


def test_a_clone_of_ours_reads_the_working_folder(cluster, project):
    assert_written(cluster, cluster.run(REPO / "scale.yml", cwd=project))


def test_audit_agrees_with_the_role(cluster, project):
    assert_written(cluster, cluster.run(cluster.put("project/role.yml", ROLE), cwd=project))
    assert cluster.run("kubehosts.cluster.audit", cwd=project).rc == 0


@pytest.mark.parametrize("importer", ["site.yml", "../top.yml"])
def test_the_playbooks_folder_counts_from_anywhere(cluster, project, importer):
    cluster.put("top.yml", IMPORT.format("project/site.yml"))
    assert_written(cluster, cluster.run(project / importer))


def test_the_working_folder_counts_for_a_playbook_that_has_no_variables_beside_it(cluster, project):
    cluster.put("project/plays/hosts.yml", IMPORT.format("kubehosts.cluster.scale"))
    assert_written(cluster, cluster.run("plays/hosts.yml", cwd=project))


@pytest.mark.every_core
def test_precedence_vault_and_connection_settings_are_ansibles(cluster, project):
    cluster.put("inventory/host_vars/cp1.yml", "ip: 192.0.2.99\n")
    cluster.put("inventory/group_vars/workers.yml", "ansible_connection: ssh\n")
    cluster.put("project/group_vars/workers.yml", "ip: 192.0.2.98\nansible_connection: local\n")
    password = ["--vault-password-file", cluster.put("password", "open\n")]
    assert tool("ansible-vault", "encrypt", *password, project / "host_vars/cp1.yml").returncode == 0

    assert (cluster.run("site.yml", cwd=project).rc != 0, set(cluster.files().values())) == (True, {LOCALHOST})
    assert_written(cluster, cluster.run("kubehosts.cluster.scale", *password, cwd=project))


def test_in_a_kubespray_clone_its_run_time_group_counts_and_its_playbooks_are_not_ours(cluster, project):
    cluster.hosts(HOSTS.replace("masters", "kube_control_plane").replace("workers", "kube_node"))
    cluster.put("project/group_vars/k8s_cluster.yml", "cluster_name: k.test\n")
    cluster.put("project/playbooks/scale.yml", "- {hosts: cp1, gather_facts: false}\n")
    cluster.put("project/playbooks/group_vars/all.yml", "etchosts_exclude: w2\n")
    cluster.put("project/site.yml", IMPORT.format("playbooks/scale.yml") + IMPORT.format("kubehosts.cluster.scale"))

    lines = ["192.0.2.11 cp1.k.test cp1", "192.0.2.22 w2.k.test w2"]
    assert_written(cluster, cluster.run("site.yml", cwd=project), lines)


def test_the_users_later_plays_keep_their_own_folder(cluster, project):
    later = "- {hosts: cp1, gather_facts: false, tasks: [ansible.builtin.assert: {that: ip is undefined}]}\n"
    cluster.put("project/plays/hosts.yml", IMPORT.format("kubehosts.cluster.scale") + later)
    assert_written(cluster, cluster.run("plays/hosts.yml", cwd=project))


@pytest.mark.parametrize("path", [".", "group_vars", "host_vars/cp1.yml"])
def test_what_anyone_can_write_is_never_read(cluster, project, path):
    cluster.put("project/group_vars/masters.yml", "[not YAML, so that reading it would fail")
    (project / path).chmod(0o777)
    assert_stopped(cluster, cluster.run("kubehosts.cluster.scale", cwd=project), f"chmod o-w {project / path}")


def test_such_a_folder_does_no_harm_if_it_has_no_variables_or_is_the_inventorys(cluster):
    cluster.inventory.chmod(0o777)
    (cluster.folder / "nodes").chmod(0o777)
    for folder in (cluster.inventory, cluster.folder / "nodes"):
        assert cluster.run("kubehosts.cluster.preview", cwd=folder).rc == 0


def test_a_setting_in_a_second_folder_stops_the_run_unless_the_first_outranks_it(cluster, project):
    cluster.put("project/plays/hosts.yml", IMPORT.format("kubehosts.cluster.scale"))
    cluster.put("project/plays/host_vars/cp1.yml", "ip: 192.0.2.12\n")
    assert_stopped(cluster, cluster.run("plays/hosts.yml", cwd=project), f"{project} set etchosts_exclude")

    cluster.put("project/plays/group_vars/all.yml", "etchosts_exclude: w1\n")
    assert_written(cluster, cluster.run("plays/hosts.yml", cwd=project), ["192.0.2.12 cp1", LINES[1]])


def test_imports_from_two_folders_with_variables_stop_the_run(cluster, project):
    cluster.put("other/site.yml", IMPORT.format("kubehosts.cluster.scale"))
    cluster.put("other/group_vars/all.yml", "etchosts_exclude: w2\n")
    result = cluster.play(IMPORT.format("project/site.yml") + IMPORT.format("other/site.yml"))
    assert_stopped(cluster, result, "in a command of its own")


def test_a_later_playbook_of_the_same_command_keeps_its_templates(cluster, project):
    later = "- {hosts: cp1, gather_facts: false, tasks: [ansible.builtin.debug: {msg: '{{ 6 * 7 }}'}]}\n"
    result = cluster.run("kubehosts.cluster.preview", cluster.put("later.yml", later), cwd=project)
    assert '"msg": 42' in result.output.replace('"42"', "42")


def test_a_printed_fix_reads_the_same_folder(cluster, project):
    result = cluster.run(cluster.put("project/check.yml", IMPORT.format("kubehosts.cluster.audit")))

    command, setting, *rest = shlex.split(result.findings("drift_missing")[0]["fix"])
    assert command == "env"
    assert tool(*rest, env=dict([setting.split("=")])).returncode == 0
    assert (cluster.block("w2"), cluster.file("w1").read_text()) == (LINES, LOCALHOST)
