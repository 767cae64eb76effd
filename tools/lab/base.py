"""Where the lab keeps things, and how it runs programs."""

from __future__ import annotations

import shlex
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

REPO = Path(__file__).resolve().parents[2]
FILES = Path(__file__).resolve().parent / "files"
# Resolved, so that work trees whose .cache is a link share one lab.
CACHE = (REPO / ".cache").resolve() / "lab"
# Lives from `up` to `down`.
STATE = CACHE / "sandbox"
# A file for each test that failed, written as it fails. Its first line is the test and the cause.
FAILURES = CACHE / "failures"
# On the sandbox's own /run, so it exists only inside.
RUNTIME = Path("/run/kubehosts-lab")

T = TypeVar("T")


class LabError(Exception):
    """The lab can't go on; the message says why."""


def run(*command: str | Path, stdin: str = "", timeout: float = 600) -> str:
    """Return the output of a command that must succeed."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, input=stdin, capture_output=True, text=True, errors="replace", timeout=timeout)
    except subprocess.TimeoutExpired:
        raise LabError(f"{shlex.join(words)} did not end within {timeout:g} s.") from None
    if done.returncode:
        raise LabError(f"{shlex.join(words)} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def wait_for(what: str, probe: Callable[[], T | None], timeout: float = 180, interval: float = 0.25) -> T:
    """Return the first true result of `probe`. A failed command or connection counts as not yet."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if result := probe():
                return result
            last = repr(result)
        except (LabError, OSError) as error:
            last = str(error)
        if time.monotonic() > deadline:
            raise LabError(f"Waited {timeout:g} s for {what}. Last result: {last}")
        time.sleep(interval)
