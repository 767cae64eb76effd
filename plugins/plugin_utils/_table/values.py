# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reading one host's variables as plain, checked values.

Most functions here are parsers. Each returns a value in its normal form, or raises ValueError with what is wrong.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from ...module_utils._base.yaml import parse_boolean
from ...module_utils._hosts.syntax import Entry, normal_address, normal_name

T = TypeVar("T")

KOPS_PLACEHOLDERS = ("203.0.113.123", "fd00:dead:add::")
_TEMPLATE = re.compile(r"\{[{%]")
# Under [group:vars], Ansible's INI reader leaves a comment in the value.
_COMMENT = re.compile(r"(?:^|\s+)[#;].*")
_MULTICAST = re.compile(r"(22[4-9]|23\d)\.|ff..:")


class InvalidError(Exception):
    """A variable is set to something unusable. The text names it, its value and the fix, but not the host."""

    # Whether a template needs what is missing, which may then be any fact.
    templated = False


class UnknownError(InvalidError):
    """A value is not known yet. The host's facts may supply it."""

    def __init__(self, message: str, *, templated: bool = False) -> None:
        super().__init__(message)
        self.templated = templated


class Variables:
    """A host's variables, templated on access. Null and empty values read as None. The first layer to have one wins.

    `without_facts` is given if the host's facts may come from a cache. It has the first layer as it would be without.
    `unreadable` says why Ansible could not load the host's variables at all.
    """

    def __init__(
        self, *layers: Mapping[str, Any], without_facts: Mapping[str, Any] | None = None, unreadable: str = ""
    ) -> None:
        self.names = frozenset().union(*layers)
        self.unreadable = unreadable
        # Whether a value that was read rests on cached facts.
        self.used_cached_facts = False
        # Whether a template does, which may use any of them.
        self.used_cached_facts_in_template = False
        self._layers = layers
        self._without_facts = without_facts
        self._values: dict[str, Any] = {}

    def get(self, name: str, parse: Callable[[Any], T]) -> T | None:
        """Return the parsed value. `parse` raises ValueError with what is wrong, worded to follow "which"."""
        value = self.plain(name)
        may_hold_hash_sign = parse in (marker, markers, path)
        if isinstance(value, str) and not may_hold_hash_sign:
            value = _COMMENT.sub("", value) or None
        return checked(name, value, parse)

    def is_empty_list(self, name: str) -> bool:
        """Whether a variable that was read is `[]`: the one empty value that can mean "none" and not "unset"."""
        return self._values.get(name) == []

    def is_blank(self, name: str) -> bool:
        """Whether a variable that was read is empty text or an empty list, and not null."""
        return self._values.get(name) in ("", [])

    def plain(self, name: str) -> Any:
        """Return the value in Python's own types. Raise UnknownError if it can't be templated."""
        if name not in self.names:
            return None
        if name not in self._values:
            self._values[name] = self._templated(name)
        value = self._values[name]
        return None if value in ("", [], {}) else value

    def fact(self, name: str) -> Any:
        """Return a fact, and note if it came from a cache."""
        value = self.last_known_fact(name)
        if value is None:
            # Reading the top-level form of a gathered fact is deprecated, but an inventory may still set it.
            return self.plain(f"ansible_{name}")
        if self._without_facts is not None:
            self.used_cached_facts = True
        return value

    def last_known_fact(self, name: str) -> Any:
        """Return a gathered fact that does not change, so that a cached one is as good as a fresh one."""
        facts = self._layers[0].get("ansible_facts") or {}
        return _plain(facts.get(name))

    def _templated(self, name: str) -> Any:
        layer = next(layer for layer in self._layers if name in layer)
        try:
            value = _plain(layer[name])
        except Exception as error:  # A template can call any filter or lookup, and those raise what they like.
            if type(error).__name__ == "AnsibleValueOmittedError":
                return None
            reason = " ".join(str(getattr(error, "message", error)).split()).rstrip(".")
            message = f"{name} can't be templated: {reason}. Fix it in the inventory."
            raise UnknownError(message, templated=True) from None
        if layer is self._layers[0] and self._differs_without_facts(name, value):
            self.used_cached_facts = True
            self.used_cached_facts_in_template = True
        return value

    def _differs_without_facts(self, name: str, value: Any) -> bool:
        if self._without_facts is None:
            return False
        try:
            return bool(_plain(self._without_facts[name]) != value)
        except Exception:
            return True


def checked(what: str, value: Any, parse: Callable[[Any], T]) -> T | None:
    """Return the parsed value, or raise InvalidError with `what` it is, the value and the fix."""
    if value is None:
        return None
    try:
        return parse(value)
    except ValueError as error:
        raise InvalidError(f"{what} is {quoted(value)}, which {error}. Fix it in the inventory.") from None


def _plain(value: Any) -> Any:
    """Turn Ansible's own types into Python's, and strip text. Raise ValueError for text that is still a template."""
    if value is None or isinstance(value, (bool, int, float)):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    text = str(value).strip()
    # Up to 2.18, ansible-core hands back the template itself when something in it is undefined.
    if _TEMPLATE.search(text):
        raise ValueError(f"{quoted(text)} stays a template, since something in it is undefined or it is marked unsafe")
    return None if text.startswith("__omit_place_holder__") else text


def quoted(value: Any) -> str:
    """Show a value on one line, whatever it holds."""
    text = json.dumps(value)
    return text if len(text) <= 200 else f"{text[:200]}..."


def looks_like_address(value: Any) -> bool:
    """Tell an address, well formed or not, from a DNS name."""
    return bool(re.fullmatch(r"[\d.]+|[\da-fA-F.]*:[\da-fA-F.]*:[\da-fA-F.:]*", str(value)))


def any_address(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("is not an IP address (it was not read as text; put quotes around it)")
    try:
        address = normal_address(value)
    except ValueError as error:
        raise ValueError(f"is not an IP address ({error})") from None
    if address in KOPS_PLACEHOLDERS:
        raise ValueError("is kops' placeholder for a DNS record that is not filled in yet, not a real address")
    return address


def host_address(value: Any) -> str:
    address = any_address(value)
    if address in ("0.0.0.0", "::", "255.255.255.255") or _MULTICAST.match(address):
        raise ValueError("is not the address of one host")
    return address


def host_address6(value: Any) -> str:
    address = host_address(value)
    if ":" not in address:
        raise ValueError("is not an IPv6 address")
    return address


def name(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("is not a host name (it was not read as text)")
    try:
        host_name = normal_name(value)
    except ValueError as error:
        raise ValueError(f"is not a host name ({error})") from None
    if host_name in ("localhost", "localhost.localdomain"):
        raise ValueError("must stay the name of the loopback address")
    return host_name


def is_name(text: str) -> bool:
    """Whether the text is a host name that could be published."""
    try:
        return not looks_like_address(text) and bool(name(text))
    except ValueError:
        return False


def items(value: Any) -> list[Any]:
    """Take a list, or the JSON text of one, as `-e key=value` leaves it."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        try:
            value = _plain(json.loads(value))
        except ValueError:
            raise ValueError("is text, not a list (write it as YAML in group_vars, or as JSON)") from None
    if isinstance(value, str):
        value = re.split(r"[\s,]+", value)
    return [item for item in (value if isinstance(value, list) else [value]) if item not in (None, "")]


def each(parse: Callable[[Any], T]) -> Callable[[Any], list[T]]:
    """Make a parser of lists, which names every bad item."""

    def parse_all(value: Any) -> list[T]:
        results = []
        faults = []
        for item in items(value):
            try:
                results.append(parse(item))
            except ValueError as error:
                faults.append(f"holds {quoted(item)}, which {error}")
        if faults:
            raise ValueError(", and ".join(faults))
        return results

    return parse_all


names = each(name)


def text(value: Any) -> str:
    if not isinstance(value, str) or not value.isprintable():
        raise ValueError("is not one line of text")
    return value


def path(value: Any) -> str:
    if re.search(r"\s[#;]\s", text(value)):
        raise ValueError("ends in a comment (put that on a line of its own)")
    return text(value)


def marker(value: Any) -> str:
    if not text(value).startswith("#") or "{mark}" not in value:
        raise ValueError("must start with # and hold {mark}")
    return text(value)


def markers(value: Any) -> list[str]:
    """Take one marker or a list. The BEGIN line itself, as it stands in the file, will do."""
    is_list = isinstance(value, list) or str(value).startswith("[")
    given = items(value) if is_list else [value]
    templates = [item if "{mark}" in str(item) else str(item).replace("BEGIN", "{mark}", 1) for item in given]
    return each(marker)(templates)


def words(value: Any) -> list[str]:
    """Parse a list whose order does not matter, so that two spellings of it compare equal."""
    return sorted(each(text)(value))


def flag(value: Any) -> bool:
    boolean = parse_boolean(value)
    if boolean is None:
        raise ValueError("is neither true nor false")
    return boolean


def seconds(value: Any) -> int:
    if not str(value).isdecimal():
        raise ValueError("is not a whole number of seconds")
    return int(value)


def at_least_one(value: Any) -> int:
    if not str(value).isdecimal() or not int(value):
        raise ValueError("is not a whole number of 1 or more")
    return int(value)


def one_of(*choices: str) -> Callable[[Any], str]:
    """Make a parser that takes only these words."""

    def parse(value: Any) -> str:
        if value not in choices:
            raise ValueError(f"is none of {', '.join(choices)}")
        return str(value)

    return parse


def record(value: Any, required: Sequence[str], optional: Sequence[str] = ()) -> Mapping[str, Any]:
    """Check that a value is a mapping with these keys and no others."""
    if isinstance(value, dict) and all(value.get(key) for key in required) and value.keys() <= {*required, *optional}:
        return value
    further = f" and, if you like, {' and '.join(optional)}" if optional else ""
    raise ValueError(f"must have the keys {' and '.join(required)}{further}")


def field(value: Mapping[str, Any], key: str, parse: Callable[[Any], T]) -> T:
    """Parse one key of a record, and name that key in the error."""
    try:
        return parse(value.get(key))
    except ValueError as error:
        raise ValueError(f"has a value for {key} that {error}") from None


def entry(value: Any) -> Entry:
    """Parse an item of etchosts_extra_entries."""
    fields = record(value, ("address", "names"))
    address = field(fields, "address", any_address)
    distinct_names = dict.fromkeys(field(fields, "names", names))
    return Entry(address, tuple(distinct_names))
