# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the workers of one run share.

Ansible runs each task on each host in a process of its own, and keeps a registered result for every host. Files in
the run's local temp folder cost nothing per host, and Ansible deletes the folder when it exits.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..module_utils._base.packing import pack
from . import _table as table
from ._plan import Plan


class Run:
    """The records of one use of a playbook or role: for each stage, one for each host."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with open(self.folder / f"{_digest(name)}.lock", "w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def claim(self, name: str) -> bool:
        """Return true to the first caller only."""
        with self.lock(name):
            first = self.get("claims", name) is None
            self.put("claims", name, True)
        return first

    def put(self, stage: str, key: str, value: Any) -> None:
        self._write(self.folder / stage / _digest(key), json.dumps([key, value]).encode())

    def get(self, stage: str, key: str) -> Any:
        try:
            return json.loads((self.folder / stage / _digest(key)).read_bytes())[1]
        except FileNotFoundError:
            return None

    def all(self, stage: str) -> dict[str, Any]:
        return dict(sorted(json.loads(path.read_bytes()) for path in (self.folder / stage).glob("[!.]*")))

    def begin(self, stage: str) -> None:
        (self.folder / stage).mkdir(exist_ok=True)

    def has(self, stage: str) -> bool:
        return (self.folder / stage).exists()

    def share(self, text: str) -> str:
        """Store text that many nodes return alike, once, and return its key in the stage `shared`."""
        key = _digest(text)
        if not (self.folder / "shared" / _digest(key)).exists():
            self.put("shared", key, text)
        return key

    def save_plan(self, plan: Plan) -> None:
        """Store the plan whole, and in two small parts, so that a step on one node need not load it all."""
        self._write(self.folder / "plan", pickle.dumps(plan))
        selection = plan.selection
        rows = {row.owner: row for row in plan.hosts}
        down, control_planes = set(selection.known_down), set(selection.control_planes)
        lines = [""]
        for node in selection.nodes:
            row = rows.get(node)
            sheet = {
                "known_down": node in down,
                "control_plane": node in control_planes,
                "names": row.names if row and not row.waiting else [],
                "guessed_address": plan.guessed.get(node),
            }
            lines.append(f"{json.dumps(node)} {json.dumps(sheet)}")
        self._write(self.folder / "sheets", "\n".join([*lines, ""]).encode())
        scope = self.get("run", "scope")
        common = {
            "playbook": scope["playbook"],
            "run_time_group": scope["run_time_group"],
            "extra_entries_unchecked": plan.extra_entries_unchecked,
            "valid": not plan.errors,
            "table": pack(table.text([*plan.hosts, *plan.services])),
            "load_balancer": table.text(plan.load_balancer),
            "services": pack(table.text(plan.services)),
            "released": plan.released,
        }
        self.put("run", "common", common)

    def plan(self) -> Plan:
        plan: Plan = pickle.loads((self.folder / "plan").read_bytes())
        return plan

    def sheet(self, host: str) -> dict[str, Any] | None:
        """Return what the plan says about one node, or None if the host is not a node."""
        sheets, label = (self.folder / "sheets").read_bytes(), f"\n{json.dumps(host)} ".encode()
        start = sheets.find(label)
        return None if start < 0 else dict(json.loads(sheets[start + len(label) : sheets.index(b"\n", start + 1)]))

    @staticmethod
    def _write(path: Path, data: bytes) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{os.getpid()}")
        partial.write_bytes(data)
        partial.replace(path)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
