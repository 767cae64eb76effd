# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read and change the Corefile together with our record of it, beside other writers."""

from __future__ import annotations

import contextlib
from typing import Callable, Collection, NamedTuple, Sequence

from .._base.errors import Error
from .._hosts.syntax import Entry
from . import stanza
from .objects import RECORD, ConfigMap, Objects, RaceError, record_data, recorded
from .stanza import Edited

KEY = "Corefile"
_TRIES = 5


class Stored(NamedTuple):
    """Both ConfigMaps at one moment."""

    config: ConfigMap
    record: ConfigMap
    # The entries that the Corefile has of ours.
    ours: Sequence[Entry]
    recorded: Sequence[Entry]

    @property
    def text(self) -> str:
        return self.config.data.get(KEY, "")

    def with_entries(self, wanted: Sequence[Entry]) -> Edited:
        return stanza.put_in(self.text, self.recorded, wanted, self.config.data)


class Store:
    def __init__(self, objects: Objects, name: str) -> None:
        self._objects, self.name = objects, name

    def read(self, unwritten: Collection[Entry] = ()) -> Stored:
        """`unwritten` are in the record, but never reached the Corefile."""
        config, record = self._objects.config_map(self.name), self._objects.config_map(RECORD)
        text, entries = config.data.get(KEY, ""), [entry for entry in recorded(record) if entry not in unwritten]
        # A Corefile that never had our lines need not be one that we can read.
        ours = stanza.take_out(text, entries).entries if entries or "kubehosts" in text else []
        return Stored(config, record, ours, entries)

    def update(self, edit: Callable[[Stored], Edited], dry: bool = False) -> tuple[Stored, Edited]:
        """Make the edit, and again on the new text if somebody else wrote first. Return what it was last made on."""
        unwritten: set[Entry] = set()
        for _ in range(_TRIES):
            stored = self.read(unwritten)
            edited = edit(stored)
            if edited.text == stored.text:
                return stored, edited
            # Wherever this is cut short, the record has every line that the Corefile has of ours.
            both, data = record_data([*stored.ours, *edited.entries]), {**stored.config.data, KEY: edited.text}
            stored.config.require_room(data)
            stored.record.require_room(both)
            with contextlib.suppress(RaceError):
                if not dry:
                    self._objects.write(stored.record, both)
                    unwritten = set(edited.entries) - set(stored.ours)
                    self._objects.write(stored.config, data)
                return stored, edited
        raise Error(f"Somebody else changed the ConfigMap {self.name} before each of {_TRIES} tries to write it.")

    def settle(self, ours: Sequence[Entry]) -> None:
        """Have the record hold just these, unless another run has changed the Corefile since, and will do so."""
        stored = self.read()
        if set(ours) != set(stored.recorded) and set(stored.ours) >= set(ours):
            with contextlib.suppress(RaceError):
                self._objects.write(stored.record, record_data(ours))
