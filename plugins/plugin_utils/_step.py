# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a step of the roles has to work with."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ._inventory import AnsibleView
from ._run import Run

Result = dict[str, Any]

ROLE = "role"  # In place of a playbook's name, when a role runs in the user's own play.


class StepError(Exception):
    """A module failed, or its host did not answer."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(detail)
        self.kind, self.detail = kind, detail

    def result(self) -> Result:
        return {"unreachable" if self.kind == "unreachable" else "failed": True, "changed": False, "msg": self.detail}


@dataclass
class Step:
    run: Run
    arguments: Mapping[str, Any]
    task_vars: Mapping[str, Any]
    view: AnsibleView
    check_mode: bool
    lockstep: bool  # Whether all hosts finish a task before any starts the next.
    execute: Callable[[str, dict[str, Any], bool], Result]

    @property
    def host(self) -> str:
        return str(self.task_vars["inventory_hostname"])

    def module(self, name: str, arguments: dict[str, Any], *, read_only: bool = False) -> Result:
        """Run a module on the task's host, and raise StepError unless it succeeds."""
        try:
            result = self.execute(name, arguments, read_only or self.check_mode)
        except AnsibleConnectionFailure as error:
            raise StepError("unreachable", _one_line(error.message)) from None
        except AnsibleError as error:
            raise StepError("failed", _one_line(error.message)) from None
        if result.get("failed"):
            stderr = str(result.get("module_stderr") or result.get("module_stdout") or "").strip()[-300:]
            raise StepError(result.get("kind", "failed"), _one_line(f"{result.get('msg', '')} {stderr}"))
        return result


def skipped(reason: str) -> Result:
    return {"skipped": True, "changed": False, "msg": reason}


def passed_on(result: Result) -> Result:
    """Keep what Ansible itself needs of a module's result. The rest is in the run's records."""
    return {key: result[key] for key in ("changed", "diff", "ansible_facts", "warnings") if key in result}


def _one_line(text: str) -> str:
    return " ".join(text.split())
