# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Host patterns for plays. The .yml files beside this one document them."""

from __future__ import annotations

from collections.abc import Callable

from ..plugin_utils._table.groups import Groups, control_plane_pattern, node_pattern


class FilterModule:
    def filters(self) -> dict[str, Callable[[Groups], str]]:
        return {"nodes": node_pattern, "control_planes": control_plane_pattern}
