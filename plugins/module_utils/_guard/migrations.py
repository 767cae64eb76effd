# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read the state and the status that earlier releases stored. Each function turns one format into the next."""

from __future__ import annotations

from typing import Any, Callable, Mapping

from .._hosts.table import without_local_lines

Migration = Callable[[Any], Any]


def _settings_of_format_1(data: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "marker": data.get("marker", ""),
        "follow_nodes": data["follow_nodes"] or (),
        "metrics_folder": data["guard_metrics"] or "",
    }


def _state_of_format_1(data: Mapping[str, Any]) -> dict[str, Any]:
    renamed = {"settings": _settings_of_format_1(data), "lines": data["table"]}
    return {**data, **renamed, "exempt_from_max_loss": data.get("released", ())}


def _state_of_format_2(data: Mapping[str, Any]) -> dict[str, Any]:
    following = data.get("following")
    return {
        **data,
        "followed": following["followed"] if following else None,
        "following": following and _following_of_format_2(following, data["lines"]),
        # That format does not say. A worker's guard finds no token, and no apiserver to fetch one from.
        "control_plane": bool(data["settings"]["follow_nodes"]),
    }


def _following_of_format_2(following: Mapping[str, Any], lines: str) -> dict[str, Any]:
    # Its `revision` may be a controller's clock. Only `followed_at` is sure to have been stored.
    number, followed_revision = following["followed_at"]
    extra_lines = following["extra"].splitlines(keepends=True)
    local_lines = [line for line in lines.splitlines(keepends=True) if not without_local_lines(line)]
    return {
        "revision": {"number": number, "settled": number, "followed": followed_revision},
        "max_loss": following["max_loss"],
        "patterns": following["patterns"],
        "wants": {
            "hosts": following["wants_nodes"],
            "load_balancer": following["load_balancer"] is not None,
            "extra": "".join(dict.fromkeys([*local_lines, *extra_lines])),
        },
    }


def _status_of_format_1(data: Mapping[str, Any]) -> dict[str, Any]:
    problems = {"file": data["problem"], "nodes": data["api_problem"]}
    return {
        **data,
        "settings": {"state.json": _settings_of_format_1(data)},
        "problems": {part: text for part, text in problems.items() if text},
        "other_writer": data["rival"],
    }


def _status_of_format_2(data: Mapping[str, Any]) -> dict[str, Any]:
    return {**data, "watches_table": bool(data.get("watches_table_with"))}


STATE_MIGRATIONS = (_state_of_format_1, _state_of_format_2)
STATUS_MIGRATIONS = (_status_of_format_1, _status_of_format_2)
