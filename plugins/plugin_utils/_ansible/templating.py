# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A host's variables, templated as a task of the user's own play would template them on that host."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar

_JINJA = re.compile(r"\{[{%#]|\A#jinja2:")
# These need no templating, and that of `hostvars` would go through every variable of every host.
_ANSIBLES_OWN = {"ansible_facts", "hostvars", "ansible_play_hosts_all"}


class Templated(Mapping[str, Any]):
    """Raw variables, each templated only when it is read: others may need facts that we don't have."""

    def __init__(self, raw: Mapping[str, Any], template: Callable[[Any], Any]) -> None:
        self._raw = raw
        self._template = template

    def __getitem__(self, name: str) -> Any:
        value = self._raw[name]
        # Every node's worker reads a dozen options, and its first use of the template engine is slow.
        if name in _ANSIBLES_OWN or _is_plain(value):
            return value
        return self._template(value)

    def __contains__(self, name: object) -> bool:
        return name in self._raw

    def __iter__(self) -> Iterator[str]:
        return iter(self._raw)

    def __len__(self) -> int:
        return len(self._raw)


def templated_in(scope: Callable[[], dict[str, Any]], raw: Mapping[str, Any], loader: DataLoader) -> Templated:
    """Template the raw variables with those that `scope` returns. It is costly, so it is called only for a template."""
    # Not a copy of the task's templar: in ansible-core 2.16, a copy's lookups see the original's variables.
    templar = cache(lambda: Templar(loader=loader, variables=scope()))
    return Templated(raw, lambda value: templar().template(value))


def without_facts(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Return a host's variables less its facts, and less `hostvars`, through which a template can read them too."""
    facts = variables.get("ansible_facts") or {}
    unwanted = {"hostvars", "ansible_facts", *facts, *(f"ansible_{name}" for name in facts)}
    return {name: value for name, value in variables.items() if name not in unwanted}


def _is_plain(value: Any) -> bool:
    if isinstance(value, str):
        return not _JINJA.search(value)
    return isinstance(value, (bool, int)) or value == []
