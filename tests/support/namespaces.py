"""Private namespaces, in which a test has no network, or may mount what it likes.

Run as a program, this says what to do where an ordinary user may not make them.
"""

import contextlib
import functools
import shlex
import subprocess
import sys
from pathlib import Path

ADVICE = """\
The tests take the network away with `unshare`, which this user may not do here. Do one of these:
  Ubuntu 24.04 and later:  sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
  Other systems:           sudo sysctl user.max_user_namespaces=15000
                           and, where it exists, kernel.unprivileged_userns_clone=1
  In a container:          start it with --security-opt seccomp=unconfined --security-opt apparmor=unconfined
  Or run the tests as root.
A sysctl holds for the whole machine, until its next boot."""


@functools.cache
def unshare():
    """Return the command that makes namespaces: as root a plain one, and otherwise one with a user namespace."""
    for command in (("unshare",), ("unshare", "--map-root-user")):
        # Ubuntu lets anyone make a user namespace, but not use it.
        probe = shlex.join([*command, "--net", "--mount", "mount", "--bind", "/dev/null", "/dev/null"])
        if subprocess.run(probe, shell=True, capture_output=True).returncode == 0:
            return command
    raise RuntimeError(ADVICE)


def with_mounts(sources, read_only=False):
    """Return a command prefix under which each path shows the file that `sources` has for it."""
    steps = [shlex.join(["mount", "--bind", str(source), str(path)]) for path, source in sources.items()]
    if read_only:
        steps += [shlex.join(["mount", "-o", "remount,bind,ro", str(path)]) for path in sources]
    return [*unshare(), "--mount", "sh", "-ec", "; ".join([*steps, 'exec "$@"']), "-"]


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


if __name__ == "__main__":
    try:
        unshare()
    except RuntimeError as error:
        sys.exit(str(error))
