"""The command of the guard's unit, run as systemd would run it."""

import re
import shlex
import subprocess
import sys

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard import unit
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.state import Store

PROGRAM = b"import os; print(os.environ['STARTED_BY'])"


@pytest.fixture
def pythons(tmp_path):
    """pythons(name, version) installs one under the node's PATH."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/sh").symlink_to("/bin/sh")
    real = sys.executable

    def install(name, version):
        path = tmp_path / "bin" / name
        check = f'[ "$3" = -c ] && exec {real} -c "import sys; sys.version_info = {version}; $4"'
        path.write_text(f'#!/bin/sh\n{check}\nSTARTED_BY="${{0##*/}}" exec {real} "$@"\n')
        path.chmod(0o755)
        return path

    return install


@pytest.fixture
def start(tmp_path, monkeypatch):
    """start(python) installs the unit as a run with that Python does, and runs its command."""
    monkeypatch.setattr(unit, "UNIT_FILE", str(tmp_path / "unit"))
    monkeypatch.setattr(unit, "systemctl", lambda *_arguments, **_options: "")

    def run(python):
        monkeypatch.setattr(sys, "executable", str(python))
        unit.install(Store(str(tmp_path / "state")), PROGRAM, [], check_mode=False, starts=False)
        line = re.search(r"(?m)^ExecStart=(.*)", (tmp_path / "unit").read_text().replace("\\\n", " "))[1]
        assert not re.search(r"[$%]", line.replace("$$", "").replace("%%", "")), "systemd would expand that"
        command = shlex.split(line.replace("$$", "$").replace("%%", "%"))
        return subprocess.run(command, env={"PATH": f"/none:{tmp_path}/bin"}, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("name", ["python3.11", "100% of $HOME's python"])
def test_the_runs_own_python_comes_first(pythons, start, name):
    pythons("python3", (3, 13))

    assert start(pythons(name, (3, 11))).stdout == f"{name}\n"


@pytest.mark.parametrize(
    ("installed", "used"),
    [
        ({"python3": (3, 13), "python3.9": (3, 9)}, "python3"),
        ({"python3": (3, 6), "python3.12": (3, 12)}, "python3.12"),
        ({"python3.8": (3, 8)}, "python3.8"),
    ],
)
def test_another_python_stands_in_after_an_upgrade(pythons, start, tmp_path, installed, used):
    for name, version in installed.items():
        pythons(name, version)

    assert start(tmp_path / "bin/python3.11").stdout == f"{used}\n"


def test_with_no_python_that_will_do_the_journal_says_so(pythons, start, tmp_path):
    pythons("python3", (3, 6))

    done = start(tmp_path / "bin/python3.11")

    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == "The guard needs Python 3.8 or later. Install python3.\n"
