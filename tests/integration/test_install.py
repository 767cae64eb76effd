"""The collection as users get it, outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.support.scratch_cluster import REPO, THREE_LINES, THREE_NODES, no_network, tool


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the working tree's files."""
    folder = tmp_path_factory.mktemp("source") / "kubehosts"
    shutil.copytree(REPO, folder, symlinks=True, ignore=shutil.ignore_patterns(".git", ".venv", ".cache", ".ansible"))
    git = "git init -q -b main && git add -A && git -c user.name=test -c user.email=test@example.test commit -qm all"
    subprocess.run(git, shell=True, cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def tarball(source):
    assert tool("ansible-galaxy", "collection", "build", "--output-path", source.parent, cwd=source).returncode == 0
    return next(source.parent.glob("*.tar.gz"))


def install(cluster, *arguments):
    env = {"ANSIBLE_COLLECTIONS_PATH": str(cluster.folder / "installed")}
    assert tool("ansible-galaxy", *arguments, cwd=cluster.folder, env=env).returncode == 0
    return {"cwd": cluster.folder, "env": env}


def test_the_tarball_holds_only_what_users_need(tarball):
    with tarfile.open(tarball) as archive:
        names = archive.getnames()
        assert not any(member.issym() for member in archive)

    assert {name.split("/")[0] for name in names} == {
        *("CHANGELOG.rst", "COPYING", "FILES.json", "MANIFEST.json", "README.md"),
        *("changelogs", "docs", "examples", "meta", "playbooks", "plugins", "roles"),
    }
    assert not [name for name in names if "__pycache__" in name or "ansible_collections" in name]


BUILD_GUARD = """
import sys
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._ansible import node_code
assert node_code.__file__.startswith(sys.argv[1])
open("guard.pyz", "wb").write(node_code.build_guard())
"""


@pytest.mark.parametrize("origin", ["tarball", "git"])
def test_an_installed_collection_runs_scale_builds_the_guard_and_loads_the_plugin(cluster, source, tarball, origin):
    (example,) = re.findall(r"(?s)```yaml\n# requirements.yml\n(.*?)```", (REPO / "docs/inventory.md").read_text())
    requirements = cluster.put("requirements.yml", re.sub(r"https://\S+", f"file://{source}", example))
    outside = install(
        cluster, *(("collection", "install", tarball) if origin == "tarball" else ("install", "-r", requirements))
    )
    installed = str(cluster.folder / "installed")

    result = cluster.run("kubehosts.cluster.scale", "--limit", "w1", **outside)
    built = tool("python", "-c", BUILD_GUARD, installed, cwd=cluster.folder, env={"PYTHONPATH": installed})
    started = tool("python", "-I", "-S", "guard.pyz", cwd=cluster.folder)
    source = cluster.put("a.kubehosts.yml", "plugin: kubehosts.cluster.nodes\nnames: [w*]\nkubeconfig: missing\n")
    listed = tool("ansible-inventory", "-i", source, "--graph", **outside)

    assert cluster.block("w1") == THREE_LINES
    assert result.findings("left_out")[0]["fix"].endswith(" kubehosts.cluster.scale")
    # Outside systemd, the guard loads all of its code and then declines to run.
    assert (built.returncode, "This is a service" in started.stdout) == (0, True)
    assert "is missing, is malformed" in " ".join(listed.stdout.split())


@pytest.mark.parametrize("broken", [set(), {"w1"}], ids=["all is well", "a file cannot be written"])
def test_the_kubespray_example_publishes_names_before_the_join_and_verifies_after(cluster, tarball, broken):
    outside = install(cluster, "collection", "install", tarball)
    python = cluster.folder / "installed-by-kubespray"
    cluster.hosts(THREE_NODES.replace("w2 ", f"w2 ansible_python_interpreter={python} "))
    for node in broken:
        cluster.file(node).unlink()
        cluster.file(node).mkdir()
    example = shutil.copy(REPO / "examples/kubespray/add-nodes.yml", cluster.folder)
    # Stand-ins for Kubespray's playbooks. As in 2.27 and 2.28, facts.yml needs the group that boilerplate.yml adds.
    for name, hosts, task in (
        ("boilerplate", "all", "group_by: {key: k8s_cluster}"),
        ("facts", "k8s_cluster:&w2", f"raw: ln -s {cluster.folder}/python {python}"),
        ("scale", "k8s_cluster", f"raw: cp {cluster.file('w2')} {cluster.folder}/joined-{{{{ inventory_hostname }}}}"),
    ):
        cluster.put(f"playbooks/{name}.yml", f"- hosts: {hosts}\n  gather_facts: false\n  tasks:\n    - {task}\n")

    result = cluster.run(example, **outside)

    joined = {path.name: THREE_LINES[0] in path.read_text() for path in cluster.folder.glob("joined-*")}
    assert joined == {"joined-cp1": True, "joined-w1": True, "joined-w2": True}
    assert (result.rc, result.report["playbook"], result.recap("failed")) == (2 if broken else 0, "scale", broken)
    assert len(result.summaries) == 2
    assert broken or result.summary == ["3 nodes: 3 unchanged."]


def commands_of(page):
    return re.findall(r"(?s)```sh\n(.*?)```", (REPO / page).read_text())


def shell(script, folder, home):
    """Run commands as a reader would paste them, and return their output."""
    env = {"HOME": str(home), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "LANG": "C.UTF-8"}
    # Ansible would take root's home from /etc/passwd, which the root of a user namespace can't write.
    env["ANSIBLE_REMOTE_TMP"] = str(home / ".ansible/tmp")
    typed = [*no_network(), "sh", "-ec", script]
    return subprocess.run(typed, cwd=folder, env=env, input="", stdout=subprocess.PIPE, text=True, check=True).stdout


def test_the_manuals_commands_work_as_typed(converged, source, tmp_path):
    """Those that need a cluster are left to the lab."""
    clone, lesson = tmp_path / "clone", tmp_path / "lesson"
    subprocess.run(["git", "clone", "--quiet", source, clone], check=True)
    (clone / "inventory").symlink_to(converged.inventory)
    converged.put("inventory/group_vars/all/root.yml", "ansible_become: false\n")
    converged.put("inventory/lab", "[lab]\ncp1\nw1\nw2\n")
    lesson.mkdir()
    pages = ("README.md", "docs/inventory.md", "docs/troubleshooting.md", "docs/runbook.md")
    lines = [
        line.partition(" #")[0].strip() for page in pages for block in commands_of(page) for line in block.splitlines()
    ]

    shell("\n".join(dict.fromkeys(lines)).replace("make test", "make --dry-run test"), clone, tmp_path)
    output = shell("".join(commands_of("docs/tutorial.md")), lesson, tmp_path)

    shown = re.findall(r"(?s)```text\n(.*?)```", (REPO / "docs/tutorial.md").read_text())
    assert [text in output for text in shown] == [True] * 3
    assert set(converged.files().values()) == {(lesson / "nodes/cp1").read_text()} == {"127.0.0.1 localhost\n"}
    assert not (clone / ".venv").exists()
    assert subprocess.check_output(["git", "status", "--porcelain", "--untracked-files=no"], cwd=clone) == b""
