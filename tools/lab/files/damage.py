"""damage.py JOB COUNT SEED: damages /etc/hosts on a guarded node, and prints what came of each trial as JSON.

It knows nothing of the guard's code: the file is mended when it has the block that it had at the start, and localhost.
"""

import glob
import json
import os
import random
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

HOSTS = Path("/etc/hosts")
KINDS = ("emptied", "renamed", "deleted", "old copy")
BLOCK = re.findall(r"(?ms)^# BEGIN kubehosts cluster nodes$.*?^# END [^\n]*\n", HOSTS.read_text())[0]
OLD_BLOCK = "# BEGIN kubehosts cluster nodes\n192.0.2.250 long-gone\n# END kubehosts cluster nodes\n"
job, count, chance = sys.argv[1], int(sys.argv[2]), random.Random(sys.argv[3])


def damage(kind: str, theirs: str) -> str:
    """Return what the other writer has left in the file."""
    if kind == "emptied":
        HOSTS.write_text("")
    elif kind == "deleted":
        HOSTS.unlink()
    elif kind == "renamed":
        Path("/etc/hosts.tmp").write_text(theirs)
        os.rename("/etc/hosts.tmp", HOSTS)
    else:
        HOSTS.write_text(f"127.0.0.1 localhost\n{OLD_BLOCK}{theirs}")
    return "" if kind in ("emptied", "deleted") else theirs


def read() -> str:
    try:
        return HOSTS.read_text()
    except FileNotFoundError:
        return ""


def is_mended(text: str) -> bool:
    return BLOCK in text and "long-gone" not in text and bool(re.search(r"(?m)^127\.0\.0\.1\s+localhost\b", text))


def mended_after(started: float, patience: float = 15) -> float | None:
    while not is_mended(read()):
        if time.monotonic() - started > patience:
            return None
        time.sleep(0.002)
    return time.monotonic() - started


def trial(number: int) -> dict[str, object]:
    kind, started = KINDS[number % len(KINDS)], time.monotonic()
    theirs = damage(kind, f"192.0.2.7 theirs-{number}\n")
    if theirs and chance.random() < 0.5:
        # One more line, at about the time of the repair.
        time.sleep(chance.uniform(0.04, 0.08))
        with HOSTS.open("a") as stream:
            stream.write(f"192.0.2.8 appended-{number}\n")
        theirs += f"192.0.2.8 appended-{number}\n"
    seconds = mended_after(started)
    # A lasting repair is no strike for the back-off. Where that is lifted, the next damage may come at any moment.
    time.sleep(chance.uniform(0, 0.1) if job == "storm" else 1.2)
    lines = read().splitlines()
    return {"kind": kind, "seconds": seconds, "lost": [line for line in theirs.splitlines() if line not in lines]}


def two_parts(number: int) -> dict[str, object]:
    """Write the file in two parts. One in five has its rest come only after the guard has given up waiting."""
    above, below = (
        f"127.0.0.1 localhost\n192.0.2.9 wiki-{number} # ours\n",
        f"# theirs\n192.0.2.7 theirs-{number} git\n",
    )
    good = above + BLOCK + below
    HOSTS.write_text(good)
    time.sleep(0.25)
    # The last good file, or an older one whose block and lines differ.
    is_old, is_late = number % 2, number % 5 == 4
    whole = above.replace("wiki", "old") + OLD_BLOCK + below if is_old else good
    cut = chance.randrange(1, len(whole)) if is_old or number % 4 else chance.randrange(1, len(above) + 60)
    HOSTS.write_text(whole[:cut])
    if is_late:
        mended_after(time.monotonic())
    time.sleep(chance.uniform(0, 0.4))
    started = time.monotonic()
    with HOSTS.open("a") as stream:
        stream.write(whole[cut:])
    expected = set(whole.replace(OLD_BLOCK, BLOCK).splitlines())
    while set(read().splitlines()) != expected and time.monotonic() - started < 8:
        time.sleep(0.002)
    seconds = time.monotonic() - started
    time.sleep(0.15)
    kind = f"two parts, {'old' if is_old else 'same'} file{', late' * is_late}"
    # A joined or split line is one that the writer did not write.
    wrong = sorted(expected ^ set(read().splitlines()))
    return {"kind": kind, "seconds": seconds if is_mended(read()) else None, "lost": wrong, "first": whole[:cut][-80:]}


def kill(number: int) -> dict[str, object]:
    """Kill the guard while it has a stand-in beside the file."""
    main = subprocess.check_output(["systemctl", "show", "--value", "--property=MainPID", "kubehosts-guard"])
    started = time.monotonic()
    theirs = damage("renamed", f"192.0.2.7 theirs-{number}\n")
    while not glob.glob("/etc/.hosts.kubehosts-new.*") and time.monotonic() - started < 2:
        pass
    time.sleep(chance.uniform(0, 0.002) if number else 0)
    os.kill(int(main), signal.SIGKILL)
    time.sleep(0.1)
    in_write, at_once = bool(glob.glob("/etc/.hosts.kubehosts-new.*")), read()
    while subprocess.call(["systemctl", "is-active", "--quiet", "kubehosts-guard"]) and time.monotonic() - started < 30:
        time.sleep(0.1)
    mended = mended_after(time.monotonic()) is not None and theirs in read()
    whole = at_once == theirs or (is_mended(at_once) and theirs in at_once)
    time.sleep(0.2)
    return {"in_write": in_write, "whole": whole, "mended": mended, "left": glob.glob("/etc/.hosts.kubehosts-new.*")}


def fight(seconds: int) -> dict[str, object]:
    """Restore a file of one's own at every change, and count how often that was needed."""
    own, undone, deadline = "# Managed by the rival\n127.0.0.1 localhost\n", 0, time.monotonic() + seconds
    HOSTS.write_text(own)
    while time.monotonic() < deadline:
        if read() != own:
            HOSTS.write_text(own)
            undone += 1
        time.sleep(0.05)
    return {"undone": undone}


one = {"kill": kill, "two-parts": two_parts}.get(job, trial)
print(json.dumps([fight(count)] if job == "fight" else [one(number) for number in range(count)]))
