# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""End a run: write its report, hand that to AWX as a statistic, and show a few lines."""

from __future__ import annotations

from ansible.utils.display import Display

from ..plugin_utils._ansible import private
from ..plugin_utils._ansible.action import Action, Result, nothing_to_do
from ..plugin_utils._ansible.ending import final_report, unanswered_errors
from ..plugin_utils._ansible.run_folder import Shelf
from ..plugin_utils._report import summary
from ..plugin_utils._table.plan import Playbook

_COLOURS = {"ERROR": "COLOR_ERROR", "WARNING": "COLOR_WARN"}


class ActionModule(Action):
    def act(self) -> Result:
        playbook = self.folder.brief().scope.playbook
        try:
            if playbook is Playbook.ROLE and not self._is_last():
                return nothing_to_do("Other hosts have yet to finish.")
            report = final_report(self.folder)
            table = summary.preview(self.folder.plan()) if playbook is Playbook.PREVIEW and report["ok"] else []
            causes = unanswered_errors(self.folder) if playbook is Playbook.ROLE else ""
        finally:
            self.folder.end(self.hosts_served)
        # Names and messages from nodes must not steer the terminal.
        lines = [
            "".join(char if char.isprintable() else "?" for char in " ".join(line.splitlines()))
            for line in (*table, *summary.summary(report))
        ]
        statistic = {"data": {"kubehosts": report}, "per_host": False, "aggregate": False}
        # A line of ours would break a callback's JSON.
        if "json" not in private.setting("DEFAULT_STDOUT_CALLBACK"):
            self._show(lines)
        result = {"summary": lines, "ansible_stats": statistic}
        if causes:
            # A failed task hands on no statistic, so the next one fails.
            result["fails_because"] = f"The run fails because of {causes}. The summary above says what to do."
        return result

    def _is_last(self) -> bool:
        """Tell that no later `serial` batch, and no slower host under the free strategy, will run the role."""
        waiting = self.task_vars["ansible_play_hosts"]
        play = self._task.get_play()
        if not self.linear_strategy:
            with self.folder.locked(Shelf.FINISHED):
                before = self.folder.get(Shelf.FINISHED) or []
                self.folder.set(Shelf.FINISHED, [*before, self.host])
            return set(waiting) - set(before) <= {self.host}
        batch = self.hosts_served
        if not play.serial or not waiting or waiting[-1] in batch:
            return True
        has_failed = [self.folder.log(host).has_failed for host in batch]
        is_strict = play.any_errors_fatal or play.max_fail_percentage is not None
        return not self.folder.brief().valid or all(has_failed) or (any(has_failed) and is_strict)

    def _show(self, lines: list[str]) -> None:
        if not self.linear_strategy or _defers_headings():
            # Ansible would print this task's heading only after our lines, which then seem to be another task's.
            Display().banner("SUMMARY")
        for line in lines:
            colour = _COLOURS.get(line.partition(" ")[0])
            Display().display(line, color=colour and private.setting(colour))


def _defers_headings() -> bool:
    if private.setting("DEFAULT_STDOUT_CALLBACK") not in ("default", "ansible.builtin.default"):
        return True
    shows = (
        private.setting(f"display_{kind}_hosts", plugin_type="callback", plugin_name="default")
        for kind in ("ok", "skipped")
    )
    return not all(shows)
