# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Turn NamedTuples into what JSON holds, and back. Data from Ansible or a file stops being `Any` here."""

from __future__ import annotations

import binascii
import json
import zlib
from enum import Enum
from typing import Any, Callable, Mapping, TypeVar


def pack(text: str) -> str:
    return binascii.b2a_base64(zlib.compress(text.encode()), newline=False).decode()


def unpack(packed: str) -> str:
    """Undo `pack`, or raise ValueError."""
    try:
        return zlib.decompress(binascii.a2b_base64(packed)).decode()
    except zlib.error as error:
        raise ValueError("not packed text") from error


R = TypeVar("R")


def to_wire(value: Any) -> Any:
    """Return the value with each record in it as a dictionary, other tuples as lists, and enums as their values."""
    if isinstance(value, Enum):
        return value.value
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: to_wire(item) for key, item in value.items()}
    return [to_wire(item) for item in value] if isinstance(value, (list, tuple)) else value


def from_wire(kind: type[R], data: Mapping[str, Any], /, **nested: Callable[[Any], object]) -> R:
    """Build a record from the keys that it knows. `nested` has a reader for each field that holds other records."""
    fields: tuple[str, ...] = kind._fields  # type: ignore[attr-defined]
    known = {name: data[name] for name in fields if name in data}
    known.update({name: read(known[name]) for name, read in nested.items() if known.get(name) is not None})
    return kind(**known)


def record_of(kind: type[R]) -> Callable[[Any], R]:
    return lambda data: from_wire(kind, data)


def list_of(kind: type[R]) -> Callable[[Any], list[R]]:
    return lambda items: [from_wire(kind, item) for item in items]


def packed(value: object) -> str:
    return pack(json.dumps(to_wire(value)))


def unpacked(text: str) -> Any:
    return json.loads(unpack(text))
