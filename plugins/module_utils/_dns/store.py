# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read and change the Corefile together with the ConfigMap that records our lines, beside other writers."""

from __future__ import annotations

import contextlib
from typing import Callable, Collection, NamedTuple, Sequence

from .._hosts.syntax import Entry, entries
from .._kubeapi.conflicts import WriteConflictError, retry_on_conflict
from . import stanza
from .corefile import refusal
from .kube_system import COREFILE_KEY, ConfigMap, KubeSystem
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


class Update(NamedTuple):
    # What the edit was last made on.
    before: Stored
    edited: Edited

    @property
    def changed(self) -> bool:
        return self.edited.text != self.before.text


class CorefileStore:
    def __init__(self, kube_system: KubeSystem, name: str) -> None:
        self._kube_system = kube_system
        self.name = name

    def read(self, unwritten: Collection[Entry | str] = ()) -> Stored:
        """Read both ConfigMaps. `unwritten` are entries and options of the record that never reached the Corefile."""
        config = self._kube_system.config_map(self.name)
        record = self._kube_system.config_map(RECORD)
        if record.document and record.data.get("format_version") not in _FORMATS:
            problem = f"the ConfigMap {RECORD} has the format {record.data.get('format_version')!a}, which is unknown"
            raise refusal(problem, "use the release of this collection that wrote it, or a later one")
        recorded = [entry for entry in entries(record.data.get("entries", "").encode()) if entry not in unwritten]
        options = [option for option in record.data.get("options", "").splitlines() if option not in unwritten]
        text = config.data.get(COREFILE_KEY, "")
        if not recorded and "kubehosts" not in text:
            # A Corefile that never had our lines need not be one that we can read.
            return Stored(config, record, OurLines(entries=[], options=[], rest=text, words=[]))
        return Stored(config, record, stanza.take_out(text, recorded, options))

    def update(self, edit: Callable[[Stored], Edited], read_only: bool = False) -> Update:
        """Make the edit, and again on the new text if somebody else wrote first."""
        unwritten: set[Entry | str] = set()

        def read_and_write() -> Update:
            nonlocal unwritten
            stored = self.read(unwritten)
            edited = edit(stored)
            if edited.text == stored.text:
                return Update(stored, edited)
            ours = stored.ours
            # Wherever this is cut short, the record has every line that the Corefile has of ours.
            old_and_new = _record_data([*ours.entries, *edited.entries], [*ours.options, *edited.options])
            data = {**stored.config.data, COREFILE_KEY: edited.text}
            stored.config.require_room(data)
            stored.record.require_room(old_and_new)
            if not read_only:
                self._kube_system.write(stored.record, old_and_new)
                unwritten = {*edited.entries, *edited.options}
                unwritten -= {*ours.entries, *ours.options}
                self._kube_system.write(stored.config, data)
            return Update(stored, edited)

        return retry_on_conflict(read_and_write, f"the ConfigMap {self.name}")

    def trim_record(self, edited: Edited) -> None:
        """Have the record hold just these lines, unless another run has changed the Corefile since, and will do so."""
        stored = self.read()
        if set(stored.ours.entries) >= set(edited.entries):
            with contextlib.suppress(WriteConflictError):
                self._kube_system.write(stored.record, _record_data(edited.entries, edited.options))


def _record_data(our_entries: Sequence[Entry], options: Sequence[str]) -> dict[str, str]:
    if not our_entries:
        return {}
    lines = [f"{entry_line(entry)}\n" for entry in dict.fromkeys(our_entries)]
    data = {"format_version": "1", "entries": "".join(lines)}
    if options:
        data.update(format_version="2", options="".join(f"{option}\n" for option in sorted(set(options))))
    return data
