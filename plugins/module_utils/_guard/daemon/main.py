# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The guard as a systemd service."""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import socket
import threading
import traceback

from ..._system import heap
from ..places import FOLDER

# At boot, kubelet waits for the first look, but not for a file that some other program keeps open.
_READY_AT_THE_LATEST = 4.0


def _notify_systemd() -> None:
    address = os.environ["NOTIFY_SOCKET"]
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.sendto(b"READY=1\nWATCHDOG=1", "\0" + address[1:] if address[0] == "@" else address)


def _crash(failure: threading.ExceptHookArgs) -> None:
    """End the process after a thread's exception.

    A guard that has lost a thread would look healthy. systemd starts a whole one.
    """
    traceback.print_exception(failure.exc_type, failure.exc_value, failure.exc_traceback)
    os._exit(1)


def main(folder: str = "", root: str = "/") -> None:
    """Run the guard until SIGTERM. The benchmark gives each a `folder` for its state, and a `root` for its files."""
    if "NOTIFY_SOCKET" not in os.environ:
        raise SystemExit("This is a service. Start it with: systemctl start kubehosts-guard")
    heap.keep_compact()
    threading.excepthook = _crash
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    timer = threading.Timer(_READY_AT_THE_LATEST, _notify_systemd)
    timer.daemon = True
    timer.start()
    # On a busy node, compiling the rest can take longer than systemd waits, so the timer comes first.
    from .. import state
    from . import loop, other_writer

    # The collector, which runs after each look, need not walk the program each time.
    gc.collect()
    gc.freeze()
    # The stress test lifts the back-off.
    pause = 0 if os.environ.get("KUBEHOSTS_GUARD_BACK_OFF") == "no" else other_writer.PAUSE
    guard = loop.Guard(state.Store(folder or FOLDER), root, pause)
    signal.signal(signal.SIGTERM, lambda _number, _frame: guard.stop())
    signal.signal(signal.SIGHUP, lambda _number, _frame: guard.try_again_now())
    guard.run(looked=_notify_systemd)
