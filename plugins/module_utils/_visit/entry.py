# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The entry point of the module etchosts_node: run one of this package's programs, and give Ansible its result."""

from __future__ import annotations

import importlib
from typing import Any, Mapping, NamedTuple

from .._base.errors import Error
from .._base.records import to_wire, unpacked


class Call(NamedTuple):
    """What the controller asks of a program. It has checked every value."""

    request: Mapping[str, Any]
    check_mode: bool = False
    with_diff: bool = False


def main(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the module's result. Each program has a `main` that takes a Call and returns a dictionary."""
    request: dict[str, Any] = {}
    for part in arguments["request"]:
        request.update(unpacked(part))
    call = Call(request, arguments["_ansible_check_mode"], arguments["_ansible_diff"])
    try:
        result = importlib.import_module(f".{arguments['program']}", __package__).main(call)
    except Error as error:
        return {"failed": True, "msg": str(error), "kind": error.kind}
    return {"changed": False, **to_wire(result)}
