# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Fetch the token of a control plane that a run prepared before it had joined."""

from __future__ import annotations

import contextlib
import threading

from ..._base.errors import Error
from ..._distros.detect import Installation
from ..._distros.table import UNKNOWN
from ..state import Store
from .reporting import INFO, log

_LOOK_SECONDS = 2.0
_LONGEST_PAUSE = 300.0


class TokenFetcher:
    """It takes the token that the other control planes have, and creates nothing. That is left to runs."""

    def __init__(self, store: Store, kubeconfig: str | None) -> None:
        self._store = store
        self._kubeconfig = kubeconfig
        self._stopped = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        failures = 0
        # A join takes a minute or so, in which the apiserver does not answer yet.
        while not self._stopped.wait(min(_LOOK_SECONDS + max(failures - 60, 0), _LONGEST_PAUSE)):
            if not Installation(UNKNOWN, ()).apiserver_is_set_up():
                continue
            with contextlib.suppress(Error, OSError):
                from ..access import join_account

                join_account(self._store, self._kubeconfig)
                log(INFO, "The guard has fetched the control planes' token.")
                return
            failures += 1
