# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The code that runs on a node, in the two forms that it travels in: for a visit, and as the guard's program.

The same sources give the same bytes, on any controller.
"""

from __future__ import annotations

import io
import zipfile
import zlib
from base64 import b64encode
from pathlib import Path

from ...module_utils._base.records import packed
from .run_folder import scratch

# The packages of module_utils that a visit or the guard may import.
PACKAGES = (
    *("_base", "_hosts", "_system", "_safefile", "_pods", "_owners", "_distros", "_nodefile", "_guard", "_visit"),
    *("_kubeapi", "_dns"),
)
_SOURCES = Path(__file__).parents[2] / "module_utils"
_GUARD_MAIN = "from kubehosts._guard.daemon.main import main\n\nmain()\n"


def sources() -> dict[str, str]:
    paths = sorted(path for package in PACKAGES for path in (_SOURCES / package).rglob("*.py"))
    found = {f"kubehosts/{path.relative_to(_SOURCES)}": path.read_text(encoding="utf-8") for path in paths}
    return {"kubehosts/__init__.py": "", **found}


def build_guard() -> bytes:
    """Return the guard's zipapp. It is not compressed, which would make its bytes depend on the controller's zlib."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, text in {"__main__.py": _GUARD_MAIN, **sources()}.items():
            writer.writestr(zipfile.ZipInfo(name), text)
    return archive.getvalue()


# The first host that needs one of these makes it for all.


def packed_sources() -> str:
    return scratch().once("sources", lambda: packed(sources()))


def packed_program() -> str:
    return scratch().once("program", lambda: b64encode(zlib.compress(build_guard())).decode())


def program_checksum() -> int:
    return scratch().once("program-checksum", lambda: zlib.crc32(build_guard()))
