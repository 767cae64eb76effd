"""A private mount and network namespace, in which a test may mount what it likes."""

import contextlib
import subprocess
from pathlib import Path


class Namespace:
    def __init__(self, pid):
        self._pid = pid
        self.enter = ["nsenter", f"--target={pid}", "--mount", "--net", "--uts"]

    def sh(self, script, *arguments):
        done = subprocess.run([*self.enter, "sh", "-ec", script, "-", *arguments], capture_output=True, text=True)
        assert done.returncode == 0, f"{script}: {done.stderr}"
        return done.stdout

    def inside(self, path):
        """Return a path by which the test reaches a file as the namespace sees it."""
        return Path(f"/proc/{self._pid}/root{path}")


@contextlib.contextmanager
def namespace():
    command = ["unshare", "--mount", "--net", "--uts", "sh", "-c", "ip link set lo up && echo ready && read _"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"ready\n", "These tests need root, unshare and ip."
        yield Namespace(holder.pid)
