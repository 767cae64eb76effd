# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which directive answers a query before the plugin `hosts` sees it.

CoreDNS runs `rewrite` and then `template` ahead of `hosts`, whatever their order in the Corefile.
"""

from __future__ import annotations

import re
import warnings
from typing import Iterable, Sequence, Tuple

from .corefile import ServerBlocks, Statement, is_within, zone

# A name and an address.
Pair = Tuple[str, str]

# What Go's regular expressions spell differently from Python's, as far as it can matter for a host name.
_GO_SPELLINGS = {
    "[:alpha:]": "a-zA-Z",
    "[:alnum:]": "a-zA-Z0-9",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:upper:]": "A-Z",
    "[:word:]": r"\w",
    "[:xdigit:]": "0-9a-fA-F",
    "(?<": "(?P<",
    r"\z": r"\Z",
}


def intercepted(blocks: ServerBlocks, pairs: Sequence[Pair]) -> dict[Pair, str]:
    """Return the pairs that `hosts` would not be asked for, each with the directive that is in the way."""
    directives = blocks.directives()
    rewrites = [directive for directive in directives if directive.name == "rewrite"]
    templates = [directive for directive in directives if directive.name == "template"]
    served, found = set(pairs), {}
    for name, address in pairs:
        query_type = "AAAA" if ":" in address else "A"
        cause, asked_name, asked_type = _rewritten(rewrites, f"{name}.", query_type)
        reaches_entry = asked_type == query_type and (asked_name.rstrip("."), address) in served
        # A rewrite may lead to another name of the same host, but clients drop a reply that has that other name.
        if reaches_entry and (cause is None or asked_name == f"{name}." or _restores_name(cause)):
            cause = next((one for one in templates if _template_answers(one, asked_name, query_type)), None)
        if cause:
            found[name, address] = f"`{' '.join(cause.words)}` on line {cause.line}"
    return found


def _rewritten(rules: Iterable[Statement], name: str, query_type: str) -> tuple[Statement | None, str, str]:
    """Return the last rule that applies, and the name and the type that the rules leave."""
    applied = None
    for rule in rules:
        words = [*rule.words[1:], *(word for line in rule.block or () for word in line.words)]
        mode = words.pop(0).lower() if words and words[0].lower() in ("stop", "continue") else "stop"
        field, arguments = "".join(words[:1]).lower(), words[1:]
        if field == "name" and len(arguments) >= 2 and (new := _new_name(arguments, name)) is not None:
            name = new
        elif field == "type" and len(arguments) == 2 and arguments[0].upper() == query_type:
            query_type = arguments[1].upper()
        else:
            continue
        applied = rule
        if mode == "stop":
            break
    return applied, name, query_type


def _restores_name(rule: Statement) -> bool:
    words = {word.lower() for line in rule.with_nested() for word in line.words}
    return "answer" in words or words.isdisjoint(("prefix", "suffix", "substring", "regex"))


def _new_name(arguments: Sequence[str], name: str) -> str | None:
    kind, old, new = ("exact", *arguments) if len(arguments) == 2 else arguments[:3]
    kind, new = kind.lower(), f"{new.lower().rstrip('.')}."
    if kind == "regex":
        if (groups := _search(old, name)) is None:
            return None
        for number, group in enumerate(groups):
            new = new.replace(f"{{{number}}}", group)
        return new
    old = f"{old.lower().rstrip('.')}."
    if kind == "substring" and old in name:
        return name.replace(old, new)
    if (kind == "prefix" and name.startswith(old)) or (kind == "exact" and name == old):
        return new + name[len(old) :]
    return name[: -len(old)] + new if kind == "suffix" and name.endswith(old) else None


def _template_answers(template: Statement, name: str, query_type: str) -> bool:
    """A template also answers, with SERVFAIL, where none of its patterns matches and it does not fall through."""
    words = [word for word in template.words if word not in ("{", "}")]
    if len(words) < 3 or words[1] not in ("IN", "ANY") or words[2] not in (query_type, "ANY"):
        return False
    if not _is_in_zones(name, words[3:]):
        return False
    patterns = [pattern for line in template.named("match") for pattern in line.words[1:]]
    if not patterns or any(_search(pattern, name) is not None for pattern in patterns):
        return True
    return not any(_is_in_zones(name, line.words[1:]) for line in template.named("fallthrough"))


def _is_in_zones(name: str, zones: Sequence[str]) -> bool:
    return not zones or is_within(name.rstrip("."), map(zone, zones))


def _search(pattern: str, name: str) -> list[str] | None:
    """Return the match and its groups. A pattern that Python can't read counts as matching."""
    for go, python in _GO_SPELLINGS.items():
        pattern = pattern.replace(go, python)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            match = re.search(pattern, name)
    except re.error:
        return []
    return [match[0], *match.groups("")] if match else None
