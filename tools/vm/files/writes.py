"""writes.py FIRST [COUNT]: write one numbered block after another to /etc/hosts, and say when each write has returned.

With no COUNT, it first says what it finds, before and after a run that changes nothing, and then never ends.
"""

import itertools
import json
import os
import sys
from pathlib import Path

from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.table import Table
from ansible_collections.kubehosts.cluster.plugins.module_utils._nodefile.hosts_file import HostsFile
from ansible_collections.kubehosts.cluster.plugins.module_utils._nodefile.records import Desired
from ansible_collections.kubehosts.cluster.plugins.module_utils._safefile import transaction


def write(number: int) -> None:
    # Several disk blocks, and another size each time.
    table = "".join(f"10.1.{line // 250}.{line % 250} write{number}-{line}\n" for line in range(400 + number % 7 * 90))
    HostsFile(Desired(table=Table(table), max_loss="100%")).update()


def look() -> dict[str, object]:
    beside = sorted(name for name in os.listdir("/etc") if "kubehosts" in name)
    return {"text": Path("/etc/hosts").read_text(), "inode": os.stat("/etc/hosts").st_ino, "beside": beside}


# Otherwise most of the time would go to waiting for other writers, and there are none.
transaction.SETTLE_SECONDS = 0
first = int(sys.argv[1])
if not sys.argv[2:]:
    found = look()
    if "write" in str(found["text"]):
        write(int(str(found["text"]).partition("write")[2].partition("-")[0]))
    print("FOUND", json.dumps([found, look()]), flush=True)
for number in range(first, first + int(sys.argv[2])) if sys.argv[2:] else itertools.count(first):
    write(number)
    print("WROTE", number, flush=True)
