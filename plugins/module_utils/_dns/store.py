# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read and change the Corefile together with the ConfigMap that records our lines, beside other writers."""

from __future__ import annotations

import contextlib
from typing import Callable, Collection, NamedTuple, Sequence

from .._base.errors import Error
from .._hosts.syntax import Entry, entries
from . import stanza
from .corefile import refusal
from .kube_system import COREFILE_KEY, WRITE_TRIES, ConfigMap, KubeSystem, WriteConflictError
from .stanza import Edited, OurLines, entry_line

RECORD = "kubehosts-coredns"
# Format 2 adds the key `options`, and is written only where there are any.
_FORMATS = ("1", "2")


class Stored(NamedTuple):
    """Both ConfigMaps at one moment."""

    config: ConfigMap
    record: ConfigMap
    # What the Corefile has of ours.
    ours: OurLines

    @property
    def text(self) -> str:
        return self.config.data.get(COREFILE_KEY, "")

    def with_entries(self, wanted: Sequence[Entry]) -> Edited:
        return stanza.put_in(self.text, self.ours.entries, wanted, self.config.data, self.ours.options)


class CorefileStore:
    def __init__(self, kube_system: KubeSystem, name: str) -> None:
        self._kube_system, self.name = kube_system, name

    def read(self, unwritten: Collection[Entry | str] = ()) -> Stored:
        """`unwritten` are entries and options that are in the record, but never reached the Corefile."""
        config, record = self._kube_system.config_map(self.name), self._kube_system.config_map(RECORD)
        if record.document and record.data.get("format_version") not in _FORMATS:
            problem = f"the ConfigMap {RECORD} has the format {record.data.get('format_version')!a}, which is unknown"
            raise refusal(problem, "use the release of this collection that wrote it, or a later one")
        recorded = [entry for entry in entries(record.data.get("entries", "").encode()) if entry not in unwritten]
        options = [option for option in record.data.get("options", "").splitlines() if option not in unwritten]
        text = config.data.get(COREFILE_KEY, "")
        # A Corefile that never had our lines need not be one that we can read.
        ours = (
            stanza.take_out(text, recorded, options) if recorded or "kubehosts" in text else OurLines([], [], text, [])
        )
        return Stored(config, record, ours)

    def update(self, edit: Callable[[Stored], Edited], read_only: bool = False) -> tuple[Stored, Edited]:
        """Make the edit, and again on the new text if somebody else wrote first. Return what it was last made on."""
        unwritten: set[Entry | str] = set()
        for _ in range(WRITE_TRIES):
            stored = self.read(unwritten)
            edited, ours = edit(stored), stored.ours
            if edited.text == stored.text:
                return stored, edited
            # Wherever this is cut short, the record has every line that the Corefile has of ours.
            both = _record_data([*ours.entries, *edited.entries], [*ours.options, *edited.options])
            data = {**stored.config.data, COREFILE_KEY: edited.text}
            stored.config.require_room(data)
            stored.record.require_room(both)
            with contextlib.suppress(WriteConflictError):
                if not read_only:
                    self._kube_system.write(stored.record, both)
                    unwritten = {*edited.entries, *edited.options}
                    unwritten -= {*ours.entries, *ours.options}
                    self._kube_system.write(stored.config, data)
                return stored, edited
        raise Error(f"Somebody else changed the ConfigMap {self.name} before each of {WRITE_TRIES} tries to write it.")

    def trim_record(self, edited: Edited) -> None:
        """Have the record hold just these lines, unless another run has changed the Corefile since, and will do so."""
        stored = self.read()
        if set(stored.ours.entries) >= set(edited.entries):
            with contextlib.suppress(WriteConflictError):
                self._kube_system.write(stored.record, _record_data(edited.entries, edited.options))


def _record_data(found: Sequence[Entry], options: Sequence[str]) -> dict[str, str]:
    if not found:
        return {}
    data = {"format_version": "1", "entries": "".join(f"{entry_line(entry)}\n" for entry in dict.fromkeys(found))}
    if options:
        data.update(format_version="2", options="".join(f"{option}\n" for option in sorted(set(options))))
    return data
