# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The one store of a run: a folder with its plan, and with each host's results.

Ansible runs each task on each host in a process of its own. These folders are in its temporary one, which it deletes.
"""

from __future__ import annotations

import enum
import fcntl
import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from ...module_utils._base.finding import Finding
from ...module_utils._base.records import to_wire
from .._report.run import Log, Run, TaskResult
from .._table.plan import Brief, Membership, Plan, Playbook, memberships
from . import private

T = TypeVar("T")


class Shelf(enum.StrEnum):
    """What a folder holds. Some shelves have a value for each key."""

    # For all runs: the code for nodes.
    SOURCES = enum.auto()
    GUARD = enum.auto()
    GUARD_CHECKSUM = enum.auto()

    # The Plan, the Answers that it was derived with, its Brief, and each node's Membership.
    PLAN = enum.auto()
    PLANNED_WITH = enum.auto()
    BRIEF = enum.auto()
    MEMBERSHIPS = enum.auto()
    # The Nodes that the inventory plugin has listed afresh.
    UNCACHED = enum.auto()
    # The hosts that have a local connection, and are not this machine.
    HOSTS_ELSEWHERE = enum.auto()

    # Errands: all so far, the open ones by the host that runs them, and each one's request, Answer and facts.
    SENT = enum.auto()
    SHARES = enum.auto()
    REQUEST = enum.auto()
    ANSWER = enum.auto()
    FACTS = enum.auto()

    # Each host's TaskResults, whether a visit has found what the decision did not know, and whether that was read.
    RESULTS = enum.auto()
    NEWS = enum.auto()
    REVIEWED = enum.auto()
    # Whether a visit has found other names than the table's in a node's real file.
    CHANGED_NAMES = enum.auto()
    # The restart that is under way has this one's lock, and one that failed leaves its Finding.
    RESTART = enum.auto()

    # The host that has shown the inventory's errors, and those that have come to a role's summary.
    TOLD_OF_ERRORS = enum.auto()
    FINISHED = enum.auto()
    # The Report, and the hosts that fail for it.
    REPORT = enum.auto()
    FAILURES = enum.auto()


class Folder:
    """JSON values, which all of Ansible's processes can read and write."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def locked(self, shelf: Shelf, key: str = "") -> Iterator[None]:
        with (self.path / f"{shelf}-{key}.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def get(self, shelf: Shelf, key: str = "") -> Any:
        with suppress(FileNotFoundError):
            return json.loads((self.path / f"{shelf}-{key}.json").read_bytes())
        return None

    def set(self, shelf: Shelf, value: object, key: str = "") -> None:
        partial = self.path / f"{shelf}-{key}.{os.getpid()}"
        partial.write_text(json.dumps(value))
        partial.replace(self.path / f"{shelf}-{key}.json")

    def once(self, shelf: Shelf, make: Callable[[], T], key: str = "") -> T:
        """Return what the first caller made."""
        value: T = self.get(shelf, key)
        if value is None:
            with self.locked(shelf, key):
                value = self.get(shelf, key)
                if value is None:
                    value = make()
                    self.set(shelf, value, key)
        return value


def scratch() -> Folder:
    """Return the folder that all runs of this ansible-playbook share."""
    path = private.temporary_folder() / "kubehosts"
    path.mkdir(exist_ok=True)
    return Folder(path)


def file_name(*words: object) -> str:
    """Return a file's name that stands for these words.

    A host's name may hold any character, and be longer than a file's.
    """
    return hashlib.sha256(json.dumps(words).encode()).hexdigest()[:32]


class RunFolder(Folder):
    """One of our playbooks has one run for all hosts. With a role, each host points to the run that it is in."""

    @classmethod
    def of_playbook(cls) -> RunFolder | None:
        """Return the run of the playbook that is under way."""
        path = scratch().path / "playbook"
        return cls(path) if path.is_dir() else None

    @classmethod
    def begin_playbook(cls) -> RunFolder:
        path = scratch().path / "playbook"
        path.mkdir()
        return cls(path)

    @classmethod
    def of(cls, host: str) -> RunFolder | None:
        link = scratch().path / f"in-{file_name(host)}"
        return cls.of_playbook() or (cls(link.readlink()) if link.is_symlink() else None)

    @classmethod
    def join(cls, play: str, hosts: Sequence[str]) -> RunFolder:
        """Put the hosts into a role's run, and return its folder.

        Hosts that reach a role one after another are in the same run if they have reached it equally often.
        """
        runs = (cls(scratch().path / f"{play}-{number}") for number in count(1))
        run = next(run for run in runs if not (run.path / f"joined-{file_name(hosts[0])}").exists())
        run.path.mkdir(exist_ok=True)
        for name in map(file_name, hosts):
            (run.path / f"joined-{name}").touch()
            (run.path.parent / f"in-{name}").unlink(missing_ok=True)
            (run.path.parent / f"in-{name}").symlink_to(run.path)
        return run

    def end(self, hosts: Iterable[str]) -> None:
        """Leave the run, so that the next task of ours on these hosts needs a new plan."""
        if self.path.name == "playbook":
            self.path.rename(self.path.with_name(f"ended-{os.urandom(8).hex()}"))
        else:
            for host in hosts:
                (self.path.parent / f"in-{file_name(host)}").unlink(missing_ok=True)

    def store(self, plan: Plan) -> None:
        lines = (f"\n{json.dumps(node)} {json.dumps(membership)}" for node, membership in memberships(plan).items())
        self.set(Shelf.MEMBERSHIPS, "".join(lines))
        self.set(Shelf.PLAN, to_wire(plan))
        self.set(Shelf.BRIEF, to_wire(Brief.of(plan)))

    def plan(self) -> Plan:
        return Plan.from_wire(self.get(Shelf.PLAN))

    def brief(self) -> Brief:
        return Brief.from_wire(self.get(Shelf.BRIEF))

    def membership(self, host: str) -> Membership | None:
        """Return None for a host that is not a node. Only its own line is parsed."""
        line = self.get(Shelf.MEMBERSHIPS).partition(f"\n{json.dumps(host)} ")[2].partition("\n")[0]
        return Membership(*json.loads(line)) if line else None

    def add(self, host: str, result: TaskResult) -> None:
        """Add a result to the host's log. That of a repeated visit takes the place of the visit before."""
        log = self.log(host)
        earlier = [other for other in log.results if not (result.is_repeat and other is log.last_visit)]
        self._set_log(host, [*earlier, result])
        if result.lost and result.lost.kind == "restart_failed":
            self.set(Shelf.RESTART, to_wire(result.lost._replace(host=host)))
        if result.has_news:
            self.set(Shelf.NEWS, True)
        if result.visit and result.visit.kind and result.visit.file and result.visit.file.changes:
            self.set(Shelf.CHANGED_NAMES, True)

    def may_finish(self) -> bool:
        """Whether there may be work left after the visits. To know for sure takes every node's log."""
        brief = self.brief()
        may_change_names = self.get(Shelf.CHANGED_NAMES) or self.get(Shelf.NEWS)
        return brief.may_finish or (brief.scope.playbook is Playbook.SCALE and bool(may_change_names))

    def _set_log(self, host: str, results: Sequence[TaskResult]) -> None:
        self.set(Shelf.RESULTS, to_wire(results), file_name(host))

    def log(self, host: str) -> Log:
        return Log([TaskResult.from_wire(result) for result in self.get(Shelf.RESULTS, file_name(host)) or ()])

    def stopped_by(self) -> Finding | None:
        """Return the failed restart after which no other is made."""
        stored = self.get(Shelf.RESTART)
        return stored and Finding(**stored)

    def so_far(self) -> Run:
        plan = self.plan()
        return Run(plan, {node: self.log(node) for node in plan.selection.nodes})
