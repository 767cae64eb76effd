# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""On a control plane: store the table in the cluster, or remove it or what release 2.0 kept beside it."""

from __future__ import annotations

import os
from typing import Any

from .._distros.detect import installation
from .._guard.access import sign_in
from .._guard.account import Objects
from .._guard.next_revision import StoreRequest, StoreResult
from .._guard.table_store import remove_old_reader, remove_table, store_table
from .entry import Call


def main(call: Call) -> dict[str, Any]:
    request = call.request
    api = sign_in(request["kubeconfig"] and os.path.expanduser(request["kubeconfig"]))
    objects = Objects(api, check_mode=call.check_mode or request.get("only_compare", False))
    if "store" in request:
        result = store_table(objects, StoreRequest.from_wire(request["store"]), installation().distribution)
    else:
        (remove_table if request["remove"] == "table" else remove_old_reader)(objects)
        result = StoreResult(objects.changed)
    return {"changed": result.changed and not request.get("only_compare"), "answer": result}
