# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run one errand on the host that the task is delegated to."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from ..plugin_utils._ansible.action import Action, Result, nothing_to_do
from ..plugin_utils._ansible.errands import Errand, Errands
from ..plugin_utils._ansible.run_folder import Shelf
from ..plugin_utils._ansible.running import run_errand


class ActionModule(Action):
    ARGUMENTS: ClassVar[Mapping[str, Mapping[str, object]]] = {"errand": {"type": "dict", "required": True}}

    def act(self) -> Result:
        errand = Errand.from_wire(self.arguments["errand"])
        # Under the free strategy every host comes with every errand, and only the first should connect.
        with self.folder.locked(Shelf.ANSWER, errand.key):
            if Errands(self.folder).answer(errand) is None:
                result = run_errand(self, errand)
                self.folder.set(Shelf.FACTS, result.get("ansible_facts"), errand.key)
                return result
        # That host's result may not have reached Ansible before this one goes on.
        facts = self.folder.get(Shelf.FACTS, errand.key)
        return {"ansible_facts": facts} if facts else nothing_to_do("Another host has run this errand.")
