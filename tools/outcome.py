"""What came of running a playbook, for tests to assert on."""

from __future__ import annotations

import json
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
    def summary(self) -> list[str]:
        """The lines that the run ended with."""
        return list(json.JSONDecoder().raw_decode(self.output.rpartition('"summary": ')[2])[0])
