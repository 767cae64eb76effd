# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A host's variables, templated as a task of the user's own play would template them on that host."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any

import jinja2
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


class SharedTemplates:
    """Works a template out once for all hosts, if it refers to nothing but `groups` and `hostvars`.

    Such a template often goes through every host, and the time to read them all would grow with their number's square.
    """

    def __init__(self) -> None:
        self._results: dict[str, Any] = {}
        self._errors: dict[str, Exception] = {}

    def result(self, value: Any, template: Callable[[Any], Any]) -> Any:
        if not (isinstance(value, str) and "hostvars" in value and _is_same_for_all_hosts(value)):
            return template(value)
        if value not in self._results and value not in self._errors:
            try:
                self._results[value] = template(value)
            except Exception as error:  # Filters raise what they like.
                self._errors[value] = error
        if value in self._errors:
            raise self._errors[value]
        return self._results[value]


def templated_in(
    scope: Callable[[], dict[str, Any]],
    raw: Mapping[str, Any],
    loader: DataLoader,
    shared: SharedTemplates | None = None,
) -> Templated:
    """Template the raw variables with those that `scope` returns. It is costly, so it is called only for a template."""
    # Not a copy of the task's templar: in ansible-core 2.16, a copy's lookups see the original's variables.
    templar = cache(lambda: Templar(loader=loader, variables=scope()))

    def template(value: Any) -> Any:
        return templar().template(value)

    return Templated(raw, partial(shared.result, template=template) if shared else template)


def without_facts(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Return a host's variables less its facts, and less `hostvars`, through which a template can read them too."""
    facts = variables.get("ansible_facts") or {}
    unwanted = {"hostvars", "ansible_facts", *facts, *(f"ansible_{name}" for name in facts)}
    return {name: value for name, value in variables.items() if name not in unwanted}


def _is_plain(value: Any) -> bool:
    if isinstance(value, str):
        return not _JINJA.search(value)
    return isinstance(value, (bool, int)) or value == []


@cache
def _is_same_for_all_hosts(template: str) -> bool:
    """Whether the template is only expressions, and names no variable or function that could differ by host."""
    if "{%" in template:
        return False
    try:
        names = {node.name for node in jinja2.Environment().parse(template).find_all(jinja2.nodes.Name)}
    except jinja2.TemplateSyntaxError:
        return False
    return names <= {"groups", "hostvars"}
