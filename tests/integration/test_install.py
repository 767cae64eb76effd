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


@pytest.mark.parametrize("origin", ["tarball", "git"])
@pytest.mark.parametrize("by", ["name", "requirements"])
def test_an_installed_collection_does_the_main_job(cluster, source, tarball, origin, by):
    where, kind = (tarball, "file") if origin == "tarball" else (f"git+file://{source}", "git")
    requirements = cluster.put("requirements.yml", f"collections:\n  - {{name: '{where}', type: {kind}}}\n")
    outside = install(cluster, *(("collection", "install", where) if by == "name" else ("install", "-r", requirements)))

    result = cluster.run("kubehosts.cluster.scale", "--limit", "w1", **outside)

    assert cluster.block("w1") == THREE_LINES
    assert result.findings("left_out")[0]["fix"].endswith(" kubehosts.cluster.scale")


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


def test_the_readmes_commands_work_as_typed_in_a_clone(converged, source, tmp_path):
    clone = tmp_path / "clone"
    subprocess.run(["git", "clone", "--quiet", source, clone], check=True)
    (clone / "inventory").symlink_to(converged.inventory)
    converged.put("inventory/group_vars/all/root.yml", "ansible_become: false\n")
    (clone / ".venv").symlink_to(REPO / ".venv")
    os.utime(clone / "requirements/dev.txt", (0, 0))  # So that make takes the tools as they are.
    readme = (clone / "README.md").read_text()
    (example,) = re.findall(r"(?s)```yaml\n# requirements.yml\n(.*?)```", readme)
    (clone / "requirements.yml").write_text(re.sub(r"https://\S+", f"file://{source}", example))
    commands = [line for block in re.findall(r"(?s)```sh\n(.*?)```", readme) for line in block.splitlines() if line]
    commands += re.findall(r"`(ansible-[^`]+)`", readme)
    env = {"HOME": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "LANG": "C.UTF-8"}

    assert len(commands) >= 7
    for command in [*commands, "ansible-galaxy collection install --force ."]:
        typed = [*no_network(), "sh", "-c", command.replace("make test", "make --dry-run test")]
        subprocess.run(typed, cwd=clone, env=env, stdin=subprocess.DEVNULL, check=True)
    assert (tmp_path / ".ansible/collections/ansible_collections/kubehosts/cluster/MANIFEST.json").exists()
    assert subprocess.check_output(["git", "status", "--porcelain", "--untracked-files=no"], cwd=clone) == b""
