"""Call a module's main() in a forked worker, and interrupt it at a chosen system call."""

from __future__ import annotations

import contextlib
import importlib
import io
import json
import os
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any, BinaryIO

from ansible.module_utils import basic

from tools.run_module import COLLECTIONS, MODULES

Tally = Counter[str]


class Module:
    def __init__(self, name: str) -> None:
        if str(COLLECTIONS) not in sys.path:
            sys.path.append(str(COLLECTIONS))
        self._main = importlib.import_module(MODULES[name]).main

    def write(self, path: Path, marker: str, block: str) -> bool:
        """Set a block, and return whether the module reported success."""
        arguments = {"path": str(path), "marker": f"# {{mark}} {marker}", "block": block}
        internal = {"_ansible_no_log": True, "_ansible_tmpdir": str(path.parent.parent)}
        # Ansible's own way to hand a module its arguments. The profile is new in 2.19.
        vars(basic).update(
            _ANSIBLE_ARGS=json.dumps({"ANSIBLE_MODULE_ARGS": arguments | internal}).encode(), _ANSIBLE_PROFILE="legacy"
        )
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                self._main()
        except SystemExit as stop:
            return not stop.code
        return False


class Tripwire:
    """Counts a module's calls into the operating system, from its first look at the file to its last change."""

    def __init__(self, at: int = -1, action: Callable[[], object] = lambda: None) -> None:
        self._at = at
        self._action = action
        self._seen = 0
        self.span = 0

    def _observe(self, frame: FrameType, event: str, function: Any) -> None:
        if event != "c_call":
            return
        if not self._seen and not (function.__name__ == "open" and "path" in frame.f_locals):
            return
        if function.__module__ in ("posix", "fcntl", "io", "_io"):
            if self._seen == self._at:
                self._action()
            self._seen += 1
            if function.__name__ in ("rename", "unlink"):
                self.span = self._seen + 1

    @contextlib.contextmanager
    def armed(self) -> Iterator[None]:
        sys.setprofile(self._observe)
        try:
            yield
        finally:
            sys.setprofile(None)


class Child:
    """A forked process that returns a tally."""

    def __init__(self, work: Callable[[], Tally | None]) -> None:
        self._result = tempfile.TemporaryFile()  # noqa: SIM115
        self.pid = os.fork()
        if self.pid:
            return
        try:
            os.write(self._result.fileno(), json.dumps(work() or {}).encode())
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)

    def join(self) -> Tally:
        code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        with self._result as result:
            if code > 0:
                raise RuntimeError("A stress worker crashed; its traceback is above.")
            result.seek(0)
            return Counter({"killed": 1} if code else json.load(result))


def total(children: Iterable[Child]) -> Tally:
    tally: Tally = Counter()
    for child in list(children):
        tally.update(child.join())
    return tally


class Gate:
    """Holds back forked processes until it is opened."""

    def __init__(self) -> None:
        self._read, self._write = os.pipe()

    def wait(self) -> None:
        os.read(self._read, 1)

    def open(self, count: int = 1) -> None:
        os.write(self._write, b"." * count)

    def close(self) -> None:
        os.close(self._read)
        os.close(self._write)


@contextlib.contextmanager
def piped(path: Path) -> Iterator[BinaryIO]:
    """Yield a pipe that holds the file's cached pages, as BusyBox's cat leaves it after it has closed the file."""
    output, entry = os.pipe()
    with path.open("rb") as source, open(entry, "wb") as sink:
        os.sendfile(sink.fileno(), source.fileno(), 0, os.fstat(source.fileno()).st_size)
    with open(output, "rb") as pipe:
        yield pipe
