"""The power is cut while the file is being written, and the next boot says what it finds."""

import json
import random
import subprocess
import threading

from tools.vm import machine

CUTS = 20
LOCALHOST = "127.0.0.1 localhost\n"


def whole(number):
    table = "".join(f"10.1.{line // 250}.{line % 250} write{number}-{line}\n" for line in range(400 + number % 7 * 90))
    return f"{LOCALHOST}# BEGIN kubehosts cluster nodes\n{table}# END kubehosts cluster nodes\n"


def boot_and_cut(disk, first, chance):
    """Return what the boot found, the same after a run with no change, and the last write that returned."""
    init = f"init=/usr/bin/python3 -- -B /root/repo/writes.py {first}"
    with machine.powered(disk, subprocess.PIPE, init) as qemu:
        watchdog = threading.Timer(600, qemu.kill)
        watchdog.start()
        said = []
        for line in qemu.stdout:
            said.append(line)
            if line.startswith(f"WROTE {first}"):
                threading.Timer(chance.uniform(0, 1), qemu.kill).start()
        watchdog.cancel()
    (found,) = [json.loads(line[6:]) for line in said if line.startswith("FOUND")] or [said]
    return *found, max(int(line.split()[1]) for line in said if line.startswith("WROTE") and line.endswith("\n"))


def test_the_file_is_whole_a_write_that_returned_is_there_and_the_next_run_leaves_no_litter(tmp_path):
    disk, chance = machine.new_disk(tmp_path / "disk"), random.Random(1)
    with machine.booted(disk):
        machine.shell("sync")
    start, _, last = boot_and_cut(disk, 1, chance)
    interrupted = 0

    for _ in range(CUTS):
        returned = last
        found, settled, last = boot_and_cut(disk, returned + 2, chance)
        assert found["text"] in (whole(returned), whole(returned + 1))
        assert settled == {"text": found["text"], "inode": start["inode"], "beside": []}
        interrupted += bool(found["beside"])

    print(f"{interrupted} of {CUTS} cuts left a stand-in")
    assert interrupted, "no cut came in the middle of a write"
    disk.unlink()
