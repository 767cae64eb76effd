# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Fail this host if the run has an error that falls on it. The playbooks put every failure off until here."""

from __future__ import annotations

from ..plugin_utils._ansible.action import Action, Result, failed, nothing_to_do
from ..plugin_utils._ansible.ending import hosts_to_fail


class ActionModule(Action):
    def act(self) -> Result:
        message = hosts_to_fail(self.folder).get(self.host)
        return failed(f"{message} The summary below says what to do.") if message else nothing_to_do("It has no error.")
