# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which directive answers a query before the plugin `hosts` sees it.

CoreDNS runs `rewrite` and then `template` ahead of `hosts`, whatever their order in the Corefile.
"""

from __future__ import annotations

import re
import warnings
from typing import Iterable, NamedTuple, Sequence, Tuple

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


class _Question(NamedTuple):
    # With its final dot.
    name: str
    type: str
    # The last rewrite that it went through.
    rule: Statement | None = None


def intercepted(blocks: ServerBlocks, pairs: Sequence[Pair]) -> dict[Pair, str]:
    """Return the pairs that `hosts` would not be asked for, each with the directive that is in the way."""
    directives = blocks.directives()
    rewrites = [directive for directive in directives if directive.name == "rewrite"]
    templates = [directive for directive in directives if directive.name == "template"]
    served = set(pairs)
    causes = {}
    for name, address in pairs:
        asked = _Question(f"{name}.", "AAAA" if ":" in address else "A")
        rewritten = _rewritten(rewrites, asked)
        cause = rewritten.rule
        reaches_entry = rewritten.type == asked.type and (rewritten.name.rstrip("."), address) in served
        # A rewrite may lead to another name of the same host, but clients drop a reply that has that other name.
        reply_has_name = cause is None or rewritten.name == asked.name or _restores_name(cause)
        if reaches_entry and reply_has_name:
            answering = (template for template in templates if _template_answers(template, rewritten.name, asked.type))
            cause = next(answering, None)
        if cause:
            causes[name, address] = f"`{' '.join(cause.words)}` on line {cause.line}"
    return causes


def _rewritten(rules: Iterable[Statement], question: _Question) -> _Question:
    """Return the question as the rules leave it."""
    for rule in rules:
        words = [*rule.words[1:], *(word for line in rule.block or () for word in line.words)]
        mode = "stop"
        if words and words[0].lower() in ("stop", "continue"):
            mode = words.pop(0).lower()
        changed = _applied(words, question)
        if changed:
            question = changed._replace(rule=rule)
            if mode == "stop":
                break
    return question


def _applied(words: Sequence[str], question: _Question) -> _Question | None:
    """Apply one rule, given as its field and arguments. Return None if it does not match."""
    if len(words) < 3:
        return None
    field, *arguments = words
    if field.lower() == "name":
        name = _new_name(arguments, question.name)
        return None if name is None else question._replace(name=name)
    if field.lower() == "type" and len(arguments) == 2 and arguments[0].upper() == question.type:
        return question._replace(type=arguments[1].upper())
    return None


def _restores_name(rule: Statement) -> bool:
    """Whether the reply has the name that was asked for. CoreDNS sees to that by itself only after an exact match."""
    words = {word.lower() for line in rule.with_nested() for word in line.words}
    return "answer" in words or words.isdisjoint(("prefix", "suffix", "substring", "regex"))


def _new_name(arguments: Sequence[str], name: str) -> str | None:
    """Return what `rewrite name` with these arguments makes of the name, or None if it does not match."""
    if len(arguments) == 2:
        arguments = ["exact", *arguments]
    kind = arguments[0].lower()
    new = _absolute(arguments[2])
    if kind == "regex":
        groups = _search(arguments[1], name)
        if groups is None:
            return None
        for number, group in enumerate(groups):
            new = new.replace(f"{{{number}}}", group)
        return new
    old = _absolute(arguments[1])
    if kind == "exact" and name == old:
        return new
    if kind == "substring" and old in name:
        return name.replace(old, new)
    if kind == "prefix" and name.startswith(old):
        return new + name[len(old) :]
    if kind == "suffix" and name.endswith(old):
        return name[: -len(old)] + new
    return None


def _absolute(name: str) -> str:
    return f"{name.lower().rstrip('.')}."


def _template_answers(template: Statement, name: str, query_type: str) -> bool:
    """Whether it takes the query. Unless it falls through, it does so with SERVFAIL where no pattern matches."""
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
