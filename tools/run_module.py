"""Run a module as a node does, in a process of its own, but without a controller."""

from __future__ import annotations

import atexit
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import ansible

COLLECTIONS = Path(__file__).resolve().parent.parent / "collections"
MODULES = {
    "hosts_block": "ansible_collections.kubehosts.cluster.plugins.modules.hosts_block",
    "blockinfile": "ansible.modules.blockinfile",
}


@functools.cache
def _library() -> str:
    """Return a folder with Ansible alone in it, so that a module can't import what a node would lack."""
    folder = tempfile.mkdtemp(prefix="kubehosts-library-")
    atexit.register(shutil.rmtree, folder)
    os.symlink(ansible.__path__[0], Path(folder, "ansible"))
    return folder


def start(module: str, arguments: Mapping[str, Any], wrapper: Sequence[str] = ()) -> subprocess.Popen[bytes]:
    """Start the module under the Python in KUBEHOSTS_NODE_PYTHON, if that is set. `wrapper` is a command prefix."""
    python = os.environ.get("KUBEHOSTS_NODE_PYTHON") or sys.executable
    with tempfile.TemporaryFile() as stdin:
        if module == "etchosts_node":
            # Ansible puts the arguments into this module's own text.
            source = (COLLECTIONS.parent / "plugins/modules/etchosts_node.py").read_text()
            stdin.write(source.replace("<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>", json.dumps(arguments)).encode())
        else:
            stdin.write(json.dumps({"ANSIBLE_MODULE_ARGS": {"_ansible_no_log": True, **arguments}}).encode())
        stdin.seek(0)
        return subprocess.Popen(
            [*wrapper, python, "-S", *(["-m", MODULES[module]] if module in MODULES else [])],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": f"{COLLECTIONS}:{_library()}"},
        )


def finish(process: subprocess.Popen[bytes]) -> dict[str, Any]:
    """Return the module's result, with `warnings` as plain strings on every ansible-core."""
    out, errors = process.communicate(timeout=120)
    if not out.strip():
        raise RuntimeError(f"The module crashed with status {process.returncode}:\n{errors.decode()}")
    result: dict[str, Any] = json.loads(out)
    result["warnings"] = [
        warning if isinstance(warning, str) else json.dumps(warning) for warning in result.get("warnings", [])
    ]
    return result


def run(module: str, arguments: Mapping[str, Any], wrapper: Sequence[str] = ()) -> dict[str, Any]:
    return finish(start(module, arguments, wrapper))
