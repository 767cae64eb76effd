# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Errands: what a run has one host do for the whole cluster, before and after the visits.

Each is a turn of a loop that is delegated to its host, so it reaches hosts outside the limit too.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

from ...module_utils._base.records import from_wire, to_wire
from .._report.run import Purpose
from .run_folder import RunFolder, Shelf, file_name

# Fewer control planes than this are asked in turn, until one answers.
_FEW = 10
# Under the free strategy no host can count on another's share being done, so this one stands for every host.
_EVERYONE = ""


class Errand(NamedTuple):
    host: str
    purpose: Purpose
    # The name under which the run's folder has its request and its answer.
    key: str

    @classmethod
    def from_wire(cls, data: Mapping[str, Any]) -> Errand:
        return from_wire(cls, data, purpose=Purpose)


class Answer(NamedTuple):
    # What the host's program returned. None if it failed, or was not run.
    value: Any = None
    problem: str = ""
    # The kind of finding that the problem is.
    kind: str = ""


class Errands:
    """The errands of one run, as its folder has them."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder

    def make(self, host: str, purpose: Purpose, request: Mapping[str, object]) -> Errand:
        """Return the errand for this request. The same request gives the same errand, which is run only once."""
        wire = to_wire(request)
        errand = Errand(host, purpose, file_name(host, purpose, wire))
        self._folder.set(Shelf.REQUEST, wire, errand.key)
        return errand

    def request(self, errand: Errand) -> dict[str, Any]:
        return dict(self._folder.get(Shelf.REQUEST, errand.key))

    def answer(self, errand: Errand) -> Answer | None:
        stored = self._folder.get(Shelf.ANSWER, errand.key)
        return from_wire(Answer, stored) if stored else None

    def set_answer(self, errand: Errand, answer: Answer) -> None:
        self._folder.set(Shelf.ANSWER, to_wire(answer), errand.key)

    def sent(self) -> list[Errand]:
        return [Errand.from_wire(errand) for errand in self._folder.get(Shelf.SENT) or ()]

    def answers(self, *purposes: Purpose) -> list[tuple[Errand, Answer]]:
        """Return the errands for these purposes that were run, in the order in which they were sent."""
        errands = (errand for errand in self.sent() if errand.purpose in purposes)
        return [(errand, answer) for errand in errands if (answer := self.answer(errand)) and any(answer)]

    def unsent(self, errands: Sequence[Errand]) -> list[Errand]:
        sent = set(self.sent())
        return [errand for errand in errands if errand not in sent]

    def send(self, errands: Sequence[Errand], runners: Sequence[str] | None) -> None:
        """Make these the open errands, spread over the play's hosts. With None, every host tries every errand."""
        shares = {_EVERYONE: list(errands)} if runners is None and errands else _share_out(errands, runners or ())
        self._folder.set(Shelf.SENT, to_wire([*self.sent(), *errands]))
        self._folder.set(Shelf.SHARES, to_wire(shares))

    def runners(self) -> list[str]:
        """Return the hosts that have a share of the open errands."""
        return list(self._folder.get(Shelf.SHARES) or ())

    def share_of(self, host: str) -> list[Errand]:
        shares = self._folder.get(Shelf.SHARES) or {}
        return [Errand.from_wire(errand) for errand in shares.get(host) or shares.get(_EVERYONE) or ()]

    def unanswered(self) -> list[Errand]:
        shares = self._folder.get(Shelf.SHARES) or {}
        errands = (Errand.from_wire(errand) for share in shares.values() for errand in share)
        return [errand for errand in errands if self.answer(errand) is None]


def _share_out(errands: Sequence[Errand], runners: Sequence[str]) -> dict[str, list[Errand]]:
    shares: dict[str, list[Errand]] = {}
    present = set(runners)
    turn = cycle(runners)
    asks_in_turn = sum(errand.purpose is Purpose.FIND_API for errand in errands) < _FEW
    for errand in errands:
        if asks_in_turn and errand.purpose is Purpose.FIND_API:
            runner = runners[0]
        else:
            runner = errand.host if errand.host in present else next(turn)
        shares.setdefault(runner, []).append(errand)
    return shares
