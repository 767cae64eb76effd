# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Show the lines that end a run."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import ClassVar

from ansible import constants
from ansible.utils.display import Display

from ..plugin_utils._ansible.action import Action, Result

COLOURS = {"ERROR": "COLOR_ERROR", "WARNING": "COLOR_WARN"}


class ActionModule(Action):
    ARGUMENTS: ClassVar[Mapping[str, Mapping[str, object]]] = {"text": {"type": "str", "required": True}}

    def act(self) -> Result:
        # Names and messages from nodes must not steer the terminal.
        lines = [
            "".join(char if char.isprintable() else "?" for char in line)
            for line in self.arguments["text"].splitlines()
        ]
        setting: Callable[[str], str] = constants.config.get_config_value
        if setting("DEFAULT_STDOUT_CALLBACK") not in ("default", "ansible.builtin.default"):
            # Another callback's output may be JSON, which a line of ours would break.
            return {"summary": lines, "_ansible_verbose_always": True}
        for line in lines:
            colour = COLOURS.get(line.partition(" ")[0])
            Display().display(line, color=colour and setting(colour))
        return {"summary": lines}
