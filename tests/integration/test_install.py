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


def test_the_kubespray_example_publishes_names_before_the_join_and_verifies_after(cluster, tarball):
    outside = install(cluster, "collection", "install", tarball)
    cluster.hosts(THREE_NODES)
    example = shutil.copy(REPO / "examples/kubespray/add-nodes.yml", cluster.folder)
    # Stands in for Kubespray's playbook: it needs the names, and adds a group as Kubespray's does.
    cluster.put(
        "playbooks/scale.yml",
        "- hosts: all\n  gather_facts: false\n  tasks:\n    - ansible.builtin.group_by: {key: k8s_cluster}\n"
        "    - ansible.builtin.command: grep -q w2.cluster.local {{ etchosts_path }}\n",
    )

    result = cluster.run(example, **outside)

    assert (result.rc, result.report["playbook"], result.summary) == (0, "scale", ["3 nodes: 3 unchanged."])
    assert len(result.summaries) == 2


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
