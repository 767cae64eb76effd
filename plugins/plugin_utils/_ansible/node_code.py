# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The code that runs on a node, in the two forms that it travels in: for one program, and as the guard's zipapp.

The same sources give the same bytes, on any controller.
"""

from __future__ import annotations

import enum
import io
import re
import zipfile
import zlib
from base64 import b64encode
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...module_utils._base.records import packed
from .run_folder import Shelf, scratch

_SOURCES = Path(__file__).parents[2] / "module_utils"
_RELATIVE_IMPORT = re.compile(r"(?m)^\s*from (\.+)([\w.]*) import (\([^)]*\)|.*)")
# Strings are matched so that a # in one stays. Python's own tokenizer would cost the controller more than nodes save.
_PROSE_OR_STRING = re.compile(
    r"""
    (?P<lead>\n|:\n\ +) (?P<docstring>"{3} (?:[^"\\]|\\.|"(?!""))* "{3}) (?=\n)
    | (?P<comment>\#[^\n]*)
    | "{3} (?:[^"\\]|\\.|"(?!""))* "{3}
    | " (?:[^"\\]|\\.)* "
    | ' (?:[^'\\]|\\.)* '
    """,
    re.VERBOSE | re.DOTALL,
)
_GUARD_MAIN = "from kubehosts._guard.daemon.main import main\n\nmain()\n"


class Program(enum.StrEnum):
    """The modules of module_utils/_visit that the module etchosts_node can run."""

    VISIT = enum.auto()
    CLUSTER_VIEW = enum.auto()
    MACHINE = enum.auto()
    KUBELETS = enum.auto()
    STORED_TABLE = enum.auto()
    FOLLOWER = enum.auto()
    SECOND_LOOK = enum.auto()
    GUARD_PROGRAM = enum.auto()
    GUARD_TOKEN = enum.auto()
    IMAGE = enum.auto()


def sources(roots: Iterable[Path]) -> dict[str, str]:
    """Return the text of these files and of all that they import, by the paths that they have on a node."""
    texts: dict[Path, str] = {}
    waiting = list(roots)
    while waiting:
        path = waiting.pop()
        if path not in texts:
            texts[path] = path.read_text(encoding="utf-8")
            waiting += _imported_by(path, texts[path])
    return {"kubehosts/__init__.py": ""} | {
        f"kubehosts/{path.relative_to(_SOURCES)}": texts[path] for path in sorted(texts)
    }


def _imported_by(path: Path, text: str) -> Iterator[Path]:
    yield from (folder / "__init__.py" for folder in path.parents if _SOURCES in folder.parents)
    for dots, module, names in _RELATIVE_IMPORT.findall(text):
        stem = path.parents[len(dots) - 1].joinpath(*module.split("."))
        if stem.is_dir():
            candidates = (stem / f"{name}.py" for name in re.findall(r"\w+", names))
            yield from filter(Path.exists, candidates)
        else:
            yield stem.with_suffix(".py")


def sources_of(program: Program) -> dict[str, str]:
    """Return what a node is sent to run the program."""
    texts = sources([_SOURCES / "_visit" / f"{program}.py", _SOURCES / "_visit/entry.py"])
    return {path: without_prose(text) for path, text in texts.items()}


def without_prose(source: str) -> str:
    """Return the source with empty docstrings and no comments. Each line keeps its number, for tracebacks."""

    def replacement(token: re.Match[str]) -> str:
        if token["docstring"]:
            return token["lead"] + '""' + "\n" * token["docstring"].count("\n")
        return "" if token["comment"] else token[0]

    return _PROSE_OR_STRING.sub(replacement, source)


def build_guard() -> bytes:
    """Return the guard's zipapp. It is not compressed, which would make its bytes depend on the controller's zlib."""
    roots = [_SOURCES / "_guard/daemon/main.py"]
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, text in {"__main__.py": _GUARD_MAIN, **sources(roots)}.items():
            writer.writestr(zipfile.ZipInfo(name), text)
    return archive.getvalue()


# The first host that needs one of these makes it for all.


def packed_sources(program: Program) -> str:
    return scratch().once(Shelf.SOURCES, lambda: packed(sources_of(program)), program)


def packed_guard() -> str:
    return scratch().once(Shelf.GUARD, lambda: b64encode(zlib.compress(build_guard())).decode())


def guard_checksum() -> int:
    return scratch().once(Shelf.GUARD_CHECKSUM, lambda: zlib.crc32(build_guard()))
