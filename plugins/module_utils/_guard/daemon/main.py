# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard as a systemd service."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import threading
import traceback

from ..state import Store
from .backoff import PAUSE
from .loop import Guard

# At boot, kubelet waits for the first look, but not for a file that some other program keeps open.
_READY_AT_THE_LATEST = 4.0


def _notify() -> None:
    address = os.environ["NOTIFY_SOCKET"]
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.sendto(b"READY=1\nWATCHDOG=1", "\0" + address[1:] if address[0] == "@" else address)


def _crash(failure: threading.ExceptHookArgs) -> None:
    """A guard that has lost a thread would look healthy. systemd starts a whole one."""
    traceback.print_exception(failure.exc_type, failure.exc_value, failure.exc_traceback)
    os._exit(1)


def main() -> None:
    if "NOTIFY_SOCKET" not in os.environ:
        raise SystemExit("This is a service. Start it with: systemctl start kubehosts-guard")
    threading.excepthook = _crash
    # The stress test lifts the back-off.
    guard = Guard(Store(), pause=0 if os.environ.get("KUBEHOSTS_GUARD_BACK_OFF") == "no" else PAUSE)
    signal.signal(signal.SIGTERM, lambda _number, _frame: guard.stop())
    timer = threading.Timer(_READY_AT_THE_LATEST, _notify)
    timer.daemon = True
    timer.start()
    guard.run(looked=_notify)
