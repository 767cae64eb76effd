"""The trials. Each counts what went wrong, and knows nothing of how a module writes."""

from __future__ import annotations

import contextlib
import functools
import os
import random
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tools.stress.harness import Child, Gate, Module, Tally, Tripwire, piped, total

BASE = b"127.0.0.1 localhost\n" + b"".join(b"192.0.2.%d base%d.example.test\n" % (n % 250, n) for n in range(400))
# hosts_block waits 250 ms after each change, so many trials fit side by side on one core.
WORKERS = 24


def block(marker: str, version: int) -> str:
    """Return a block whose size and every line depend on the version, so that a mix of two shows."""
    return "".join(f"198.51.100.{line} {marker}-v{version}-{line}\n" for line in range(1 + version * 37 % 150))


def is_whole(data: bytes) -> bool:
    def take(match: re.Match[str]) -> str:
        return "" if match[2] == block(match[1], int(match[3])) else "torn"

    pattern = r"# BEGIN (\w+)\n(\S+ \w+-v(\d+)-[^#]*)# END \1\n"
    return re.sub(pattern, take, data.decode("latin-1")) == BASE.decode()


def _read_through_pipe(path: Path) -> bytes:
    with piped(path) as pipe:
        time.sleep(0.003)
        return pipe.read()


def _truncate_and_retry(path: Path, line: bytes, delay: float) -> None:
    """Write as kops and etcd-manager do: truncate, write, look again, and retry from the same buffer."""
    content = path.read_bytes() + line
    for _attempt in range(10):
        with path.open("wb") as stream:
            time.sleep(delay)
            stream.write(content)
        time.sleep(0.001 + delay * 6)
        if path.read_bytes() == content:
            return


def _draft(path: Path, line: bytes, delay: float) -> Path:
    draft = path.with_name("draft")
    draft.write_bytes(path.read_bytes() + line)
    time.sleep(delay)
    return draft


def _copy(path: Path, line: bytes, delay: float) -> None:
    subprocess.run(["cp", "-f", _draft(path, line, delay), path], check=True)


def _rename(path: Path, line: bytes, delay: float) -> None:
    _draft(path, line, delay).rename(path)


RIVALS = {"truncate-and-retry": _truncate_and_retry, "cp -f": _copy, "rename": _rename}


@dataclass(frozen=True)
class Stress:
    module: Module
    folder: Path
    seed: int
    bind_mounts: bool

    def _new_file(self) -> Path:
        path = Path(tempfile.mkdtemp(dir=self.folder), "hosts")
        path.write_bytes(BASE)
        return path

    @contextlib.contextmanager
    def _mounted(self, path: Path) -> Iterator[Path]:
        """Yield a container's view of the file, which is tied to its inode."""
        with contextlib.ExitStack() as stack:
            if self.bind_mounts:
                view = path.with_name("view")
                view.touch()
                subprocess.run(["mount", "--bind", path, view], check=True)
                stack.callback(lambda: subprocess.run(["umount", view], check=True))
            else:
                # Like a mount, this pins the inode without opening the file.
                fd = os.open(path, os.O_PATH)
                stack.callback(os.close, fd)
                view = Path(f"/proc/self/fd/{fd}")
            yield view

    def _span(self) -> int:
        """Return how many calls an undisturbed write takes."""
        path = self._new_file()
        self.module.write(path, "ours", block("ours", 0))
        wire = Tripwire()
        with wire.armed():
            self.module.write(path, "ours", block("ours", 1))
        return wire.span

    def _spread(self, count: int, trial: Callable[[Path, random.Random, int], Tally]) -> Tally:
        span = self._span()

        def work(numbers: range) -> Tally:
            tally: Tally = Counter()
            path = self._new_file()
            for number in numbers:
                chance = random.Random(f"{self.seed} {number}")
                tally.update(trial(path, chance, chance.randrange(span)))
            return tally

        workers = min(WORKERS, count)
        return total(Child(functools.partial(work, range(first, count, workers))) for first in range(workers))

    def writers(self, rounds: int, count: int = 16) -> Tally:
        """Release the writers together, each with a block of its own, and see whose update is there."""
        # A first write loads the module's late imports, which every writer would otherwise do for itself.
        self.module.write(self._new_file(), "ours", block("ours", 0))
        path = self._new_file()
        tally: Tally = Counter({"updates": 0, "updates lost": 0, "runs failed": 0})

        def write(gate: Gate, marker: str, version: int) -> Tally:
            gate.wait()
            return Counter({"runs failed": not self.module.write(path, marker, f"198.51.100.1 {marker}-v{version}")})

        for version in range(rounds):
            with contextlib.closing(Gate()) as gate:
                children = [Child(functools.partial(write, gate, f"w{n}", version)) for n in range(count)]
                gate.open(count)
                tally.update(total(children))
            tally["updates"] += count
            tally["updates lost"] += count - path.read_text().count(f"-v{version}\n")
        return tally

    def collisions(self, rival: str, count: int) -> Tally:
        """Start a writer that takes no lock, at a random point within the module's write."""

        def trial(path: Path, chance: random.Random, at: int) -> Tally:
            path.write_bytes(BASE)
            line, ours = b"203.0.113.1 theirs\n", block("ours", chance.randrange(100))
            delay, head_start = chance.uniform(0, 0.003), chance.uniform(0, 0.003)

            def interfere() -> None:
                gate.wait()
                RIVALS[rival](path, line, delay)

            def release() -> None:
                gate.open()
                time.sleep(head_start)

            with contextlib.closing(Gate()) as gate:
                child = Child(interfere)
                with Tripwire(at, release).armed():
                    succeeded = self.module.write(path, "ours", ours)
                gate.open()
                child.join()
            data = path.read_bytes()
            return Counter(
                {
                    "trials": 1,
                    "base lines lost in": not data.startswith(BASE),
                    "their update lost": line not in data,
                    "our update lost": ours.encode() not in data,
                    "runs failed": not succeeded,
                }
            )

        return self._spread(count, trial)

    def readers(self, updates: int, writers: int = 4) -> Tally:
        """Read the path and a mount of it without pause, directly and through a pipe, while blocks grow and shrink."""
        path = self._new_file()
        stop = path.with_name("stop")

        def read(source: Callable[[], bytes], label: str) -> Tally:
            tally: Tally = Counter()
            last, whole = b"", False
            while not stop.exists():
                data = source()
                if data != last:
                    last, whole = data, is_whole(data)
                tally.update({"reads": 1, f"torn reads of the {label}": not whole})
            return tally

        def write(marker: str) -> Tally:
            done = [self.module.write(path, marker, block(marker, version)) for version in range(updates // writers)]
            return Counter({"updates": len(done), "runs failed": done.count(False)})

        with self._mounted(path) as view:
            sources = {"path": path.read_bytes, "mount": view.read_bytes, "pipe": lambda: _read_through_pipe(view)}
            readers = [Child(functools.partial(read, source, label)) for label, source in sources.items()]
            try:
                tally = total(Child(functools.partial(write, f"w{n}")) for n in range(writers))
            finally:
                stop.touch()
            tally.update(total(readers))
            tally["mount left stale"] = int(view.read_bytes() != path.read_bytes())
        return tally

    def kills(self, count: int) -> Tally:
        """SIGKILL the module at a random point within its write, and run it again."""

        def trial(path: Path, chance: random.Random, at: int) -> Tally:
            old, new = (block("ours", version) for version in chance.sample(range(100), 2))
            path.write_bytes(BASE + f"# BEGIN ours\n{old}# END ours\n".encode())

            def doomed() -> None:
                with Tripwire(at, lambda: os.kill(os.getpid(), signal.SIGKILL)).armed():
                    self.module.write(path, "ours", new)

            with self._mounted(path) as view:
                killed = Child(doomed).join()["killed"]
                whole = is_whole(path.read_bytes())
                succeeded = self.module.write(path, "ours", new)
                fresh = is_whole(view.read_bytes()) and new in view.read_text()
            litter = {entry.name for entry in path.parent.iterdir()} - {"hosts", "view", ".hosts.lock"}
            return Counter(
                {
                    "kills": killed,
                    "path damaged": not whole,
                    "mount left stale": not fresh,
                    "litter left": bool(litter),
                    "runs failed": not succeeded,
                }
            )

        return self._spread(count, trial)
