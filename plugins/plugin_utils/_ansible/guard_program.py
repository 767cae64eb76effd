# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard as a zipapp of the node's own code. The same sources give the same bytes, on any controller."""

from __future__ import annotations

import ast
import io
import zipfile
import zlib
from base64 import b64encode
from pathlib import Path

from .sharing import SharedValue

_SOURCES = Path(__file__).parents[2] / "module_utils"
_PACKAGE = "kubehosts"
_MAIN = f"from {_PACKAGE}._guard.daemon.main import main\n\nmain()\n"


def build() -> bytes:
    files = {"__main__.py": _MAIN.encode(), f"{_PACKAGE}/__init__.py": b""}
    for path in _imported_by(_SOURCES / "_guard/daemon/main.py"):
        files[f"{_PACKAGE}/{path.relative_to(_SOURCES)}"] = path.read_bytes()
    archive = io.BytesIO()
    # Not compressed, since that would make the bytes depend on the controller's zlib.
    with zipfile.ZipFile(archive, "w") as writer:
        for name in sorted(files):
            writer.writestr(zipfile.ZipInfo(name), files[name])
    return archive.getvalue()


def packed_program() -> str:
    """Return it as the module takes it. The first host that needs it builds it."""
    return SharedValue("guard", "program").once(lambda: b64encode(zlib.compress(build())).decode())


def program_checksum() -> int:
    return SharedValue("guard", "checksum").once(lambda: zlib.crc32(build()))


def _imported_by(entry: Path) -> set[Path]:
    """The node's code has relative imports only."""
    found, waiting = set(), [entry]
    while waiting:
        path = waiting.pop()
        if path in found or not path.is_file():
            continue
        found.add(path)
        waiting.append(path.with_name("__init__.py"))
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.level:
                source = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
                waiting += [source.with_suffix(".py"), *(source / f"{alias.name}.py" for alias in node.names)]
    return found
