"""What came of running a playbook, for tests to assert on."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any


@dataclass(frozen=True)
class Outcome:
    rc: int
    # Standard output and standard error, as a terminal shows them.
    output: str = field(repr=False)
    # Empty if the playbook wrote no report.
    report: dict[str, Any] = field(repr=False)

    @classmethod
    def of(cls, done: CompletedProcess[str], report: Path) -> Outcome:
        return cls(done.returncode, done.stdout, json.loads(report.read_text()) if report.exists() else {})

    def findings(self, kind: str) -> list[dict[str, Any]]:
        return [finding for finding in self.report["findings"] if finding["kind"] == kind]

    def kinds(self, *severities: str) -> set[str]:
        return {finding["kind"] for finding in self.report["findings"] if finding["severity"] in severities}

    @property
    def summaries(self) -> list[list[str]]:
        """The lines of each summary that was shown."""
        # Where Ansible prints a task's heading only with its result, the summary has one of its own.
        banner = r"(?:TASK \[[^\n]*Summary\]|SUMMARY) \*+\n"
        tasks = re.findall(rf"(?ms)^{banner}(.*?)^(?=TASK|PLAY|NO MORE|SUMMARY)", self.output)
        return [*filter(None, ([*filter(_is_ours, text.splitlines())] for text in tasks))]

    @property
    def summary(self) -> list[str]:
        """The lines that the run ended with."""
        return self.summaries[-1]

    def recap(self, counter: str) -> set[str]:
        """The hosts for which Ansible's recap counts any of this, such as `failed`."""
        return set(re.findall(rf"(?m)^(\S+) +: ok=.*\b{counter}=[1-9]", self.output))


def _is_ours(line: str) -> bool:
    return bool(line) and not line.startswith(("ok: [", "skipping: [", "[WARNING]"))
