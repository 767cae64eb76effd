# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""On a control plane: read the Nodes, the Services, the stored table, and this node's own lines. It changes nothing."""

from __future__ import annotations

import contextlib
import os
import time
from typing import Any, Mapping

from .._base.errors import Error
from .._control.apiserver import KUBECONFIG_ADVICE, Apiserver
from .._control.cluster_info import SECONDS_BESIDES_KUBELETS, needs_names_because, read_service, sign_in_when_ready
from .._control.records import Service
from .._distros.detect import installation
from .._guard.cluster_table import NAMESPACE, OLD_READER, PATH, TITLE
from .._guard.state import Store
from .._hosts.block import find_blocks, make_marker
from .._hosts.defaults import SYSTEM_PATH
from .._hosts.followed import followed_text
from .._kubeapi.client import Api, ForbiddenError
from .._kubeapi.nodes import list_nodes_with_version
from .._nodefile.records import Witness
from .._safefile.lease import read_finished
from .answers import ApiState, ClusterView
from .entry import Call

_WRITER_PATIENCE = 6
_OLD_READER_PATH = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/{OLD_READER}"


def main(call: Call) -> dict[str, Any]:
    view = _view(call.request)
    if view.api is not ApiState.NONE:
        view = view._replace(witness=_witness(call.request["marker"]))
    return {"answer": view}


def _view(request: Mapping[str, Any]) -> ClusterView:
    node = installation()
    process = node.apiserver()
    if process is None and node.apiserver_is_set_up():
        return ClusterView(ApiState.DOWN, "Its apiserver is not running.")
    if process is None:
        return ClusterView(ApiState.NONE, "No apiserver is set up on this node.")

    apiserver = Apiserver(process, node)
    deadline = time.monotonic() + SECONDS_BESIDES_KUBELETS
    # Credentials for the Services alone still give those.
    services = None
    try:
        access = sign_in_when_ready(
            apiserver, request["kubeconfig"] and os.path.expanduser(request["kubeconfig"]), deadline
        )
        asked = (read_service(access.api, Service(*key.split("/")), deadline) for key in request["services"])
        services = {f"{service.namespace}/{service.name}": service.cluster_ips for service in asked if service.found}
        nodes, version = list_nodes_with_version(access.api, deadline - time.monotonic())
        config_map = _config_map(access.api)
    except Error as error:
        advice = f" {KUBECONFIG_ADVICE}." if isinstance(error, ForbiddenError) else ""
        return ClusterView(ApiState.DOWN, f"{str(error).rstrip('.')}.{advice}", services=services)
    needs = needs_names_because(apiserver, access, nodes) if request["needs"] else None
    has_old_reader = bool(config_map) and access.api.get(_OLD_READER_PATH).status == 200
    return ClusterView(ApiState.UP, "", nodes, version, services, config_map, has_old_reader, apiserver.port, needs)


def _config_map(api: Api) -> Mapping[str, Any] | None:
    """Return the stored table's object. Credentials that may not read it have never stored it either."""
    answer = api.get(PATH)
    if answer.status in (403, 404):
        return None
    document = answer.document(f"read {TITLE}")
    return {part: document.get(part) for part in ("data", "binaryData")}


def _witness(marker: str) -> Witness:
    """Return this node's lines: its guard's, or else its file's."""
    data = b""
    with contextlib.suppress(Error, OSError):
        data = read_finished(SYSTEM_PATH, _WRITER_PATIENCE)
    for block in Store().states().blocks.values():
        if make_marker(block.settings.marker) == make_marker(marker):
            return block.witness()._replace(followed=followed_text(data)) if block.followed is None else block.witness()
    blocks = find_blocks(data, make_marker(marker))[0]
    return Witness("".join(block.body.decode("latin-1") for block in blocks), has_block=bool(blocks))
