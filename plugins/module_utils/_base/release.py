# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""This release's number, which is stored with a guard and a table so that an earlier release leaves them alone."""

from __future__ import annotations

import re

from .errors import Error

RELEASE = "3.0.0"


def refuse_later_release(release: str, what: str) -> None:
    """Raise Error if `what` was written by a release after this one. Release 2.0 and earlier stored no number."""
    if _numbers(release) > _numbers(RELEASE):
        raise later_release(f"{what} is of the release {'.'.join(map(str, _numbers(release)))}")


def later_release(evidence: str) -> Error:
    return Error(
        f"{evidence}, and this run is of {RELEASE}. Upgrade kubehosts.cluster on this controller. Nothing was written.",
        "later_release",
    )


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]{1,9}", release)[:3]]
