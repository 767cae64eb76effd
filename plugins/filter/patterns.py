# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Host patterns for plays. The .yml files beside this one document them."""

from __future__ import annotations

from collections.abc import Callable

from jinja2 import pass_context
from jinja2.runtime import Context

from ..plugin_utils._ansible.play_patterns import PlayPatterns
from ..plugin_utils._table.cluster_choice import SETTING
from ..plugin_utils._table.groups import Groups


@pass_context
def nodes(context: Context, groups: Groups) -> str:
    return _patterns(context, groups).nodes()


@pass_context
def control_planes(context: Context, groups: Groups) -> str:
    return _patterns(context, groups).control_planes()


def _patterns(context: Context, groups: Groups) -> PlayPatterns:
    """Take from the template's variables those that say which cluster is meant."""
    variables = {name: context[name] for name in (SETTING, "hostvars", "ansible_play_hosts_all") if name in context}
    return PlayPatterns(groups, variables)


class FilterModule:
    def filters(self) -> dict[str, Callable[[Context, Groups], str]]:
        return {"nodes": nodes, "control_planes": control_planes}
