"""rival.py TOOL NAME PAUSE: keeps changing a line of its own in /etc/hosts the way that tool does, with no lock.

It prints "lost" whenever it finds that its last change has been undone, and stops when /root/stop exists.
"""

import itertools
import os
import random
import subprocess
import sys
import time
from pathlib import Path

HOSTS = Path("/etc/hosts")
SUFFIX = "# openshift-generated-node-resolver"
tool, name, pause = sys.argv[1], sys.argv[2], float(sys.argv[3])


def etcd_manager(old: str, line: str) -> None:
    """Truncate and write, then write the same buffer again for as long as the file differs from it."""
    begin = f"# Begin host entries managed by etcd-manager[{name}] - do not edit\n"
    end = f"# End host entries managed by etcd-manager[{name}]\n"
    new = old.partition(begin)[0] + old.partition(end)[2] + f"{begin}{line}\n{end}"
    for _ in range(10):
        HOSTS.write_text(new)
        time.sleep(random.uniform(0.001, 0.02))
        if HOSTS.read_text() == new:
            return


def node_resolver(old: str, line: str) -> None:
    kept = "".join(other for other in old.splitlines(keepends=True) if SUFFIX not in other)
    Path("/tmp/hosts").write_text(f"{kept}{line} {SUFFIX}\n")
    subprocess.run(["cp", "-f", "/tmp/hosts", HOSTS], check=True)


if tool == "node-resolver":
    # Its pod mounts the file, and so holds on to one inode.
    HOSTS = Path("/tmp/mounted-hosts")
    HOSTS.touch()
    subprocess.run(["mount", "--bind", "/etc/hosts", HOSTS], check=True)
last = ""
for number in itertools.count():
    text = HOSTS.read_text()
    print("kept" if last in text else "lost", last, flush=True)
    if os.path.exists("/root/stop"):
        break
    last = f"192.0.2.{1 + number % 250} {name} update-{number}."
    {"etcd-manager": etcd_manager, "node-resolver": node_resolver}[tool](text, last)
    time.sleep(pause)
