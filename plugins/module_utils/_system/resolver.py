# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ask the system's resolver for our names: it may not go by the file."""

from __future__ import annotations

import os
import re
import socket
import threading
import time
from typing import AbstractSet, Iterator, Sequence

from .._base.errors import listing
from .._base.finding import Finding
from .._hosts.syntax import addresses_by_name, lines_naming
from .proc import read_system_file

_SECONDS = 5.0
# systemd-resolved looks at the file again within 3 s.
_CACHE_SECONDS = 3.5
_THREADS = 16


def reads_file_first(root: str) -> bool:
    """Whether glibc looks in the file first. It asks nscd before any source, and obeys the last hosts line."""
    first_sources = re.findall(rb"(?m)^[ \t]*hosts[ \t]*:[ \t]*(\w*)", read_system_file(root, "/etc/nsswitch.conf"))
    return first_sources[-1:] == [b"files"] and not os.path.exists(os.path.join(root, "var/run/nscd/socket"))


def _resolve(name: str) -> set[str]:
    try:
        answers = socket.getaddrinfo(name.encode(), None, type=socket.SOCK_STREAM)
    except OSError:
        return set()
    return {str(socket_address[0]) for *_rest, socket_address in answers}


def _ask(names: Sequence[str], deadline: float) -> dict[str, set[str]]:
    """Return the answers that came in time."""
    answers: dict[str, set[str]] = {}
    queue = iter(names)

    def work() -> None:
        for name in queue:
            if time.monotonic() < deadline:
                answers[name] = _resolve(name)

    # getaddrinfo can't be interrupted, and a thread pool would wait for it at exit.
    threads = [threading.Thread(target=work, daemon=True) for _name in names[:_THREADS]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    return answers.copy()


def check(on_disk: bytes, ours: AbstractSet[str], just_changed: bool) -> Iterator[Finding]:
    """Report those of our names for which the resolver gives none of the file's addresses."""
    started = time.monotonic()
    known = addresses_by_name(line.entry for line in lines_naming(on_disk, ours))
    names = sorted(known.keys() & ours)
    answers = _ask(names, started + _SECONDS)
    while True:
        wrong = [name for name in names if name in answers and known[name].isdisjoint(answers[name])]
        if not (wrong and just_changed and time.monotonic() < started + _CACHE_SECONDS):
            break
        time.sleep(0.25)
        answers.update(_ask(wrong, started + _SECONDS))
    if wrong:
        described = listing([f"{name} ({', '.join(sorted(answers[name])) or 'no answer'})" for name in wrong])
        yield Finding(
            "resolver_mismatch",
            f"the system resolver does not answer as the file does for {described}",
            "Put files first on the hosts line of /etc/nsswitch.conf. With nscd, set 'check-files hosts yes' in "
            "/etc/nscd.conf, and run 'nscd --invalidate hosts'.",
        )
    if len(answers) < len(names):
        yield Finding(
            "resolver_unchecked",
            f"the system resolver had not answered for every name after {_SECONDS:g} s",
            "If the hosts line of /etc/nsswitch.conf does not start with files, make it so.",
        )
