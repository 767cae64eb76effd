# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the guard signs in with to read the cluster's table: its kubelet's own credentials."""

from __future__ import annotations

import contextlib
import os
import random
import time
from typing import Any, Callable, Sequence
from urllib.parse import urlsplit

from ..._base.errors import Error
from ..._distros import kubelet_kubeconfig
from ..._kubeapi import kubeconfig
from ..._kubeapi.client import Api, Client
from ..._kubeapi.kubeconfig import Credentials
from ..state import Access, Store

# A look through /proc costs far more than a look at the usual paths.
_PROCESS_SECONDS = 30.0


def api_of(access: Access) -> Api:
    return Api(Client(Credentials("", access.ca.encode(), token=access.token)), access.address, access.port)


class KubeletCredentials:
    """They are read anew for each connection, since kubelet replaces its certificate."""

    def __init__(self, store: Store, root: str) -> None:
        self._store = store
        self._root = root
        self._running_path = ""
        self._looked_at = -_PROCESS_SECONDS
        self._path_in_use = ""
        self._in_use: Credentials | None = None

    def apis(self, resolve: Callable[[str], str], apiservers: Sequence[Sequence[Any]]) -> list[Api]:
        """Return kubelet's own way to the API, and then the `apiservers`. Return none until kubelet has credentials."""
        self._in_use = None
        path = self._path()
        self._path_in_use = path
        if not path:
            # A control plane need not have a kubelet.
            with contextlib.suppress(Error):
                return [api_of(self._store.access())]
            return []
        try:
            credentials = kubeconfig.load(path)
            client = Client(credentials, resolve)
            server = urlsplit(credentials.server)
            own_server = (server.hostname or "", server.port or 443)
        except (Error, ValueError) as error:
            raise Error(f"The guard can't read the cluster's table with kubelet's {path}: {error}") from None
        self._in_use = credentials
        # So that the nodes do not all turn to the same one.
        others = random.sample([(str(address), int(port)) for address, port in apiservers], len(apiservers))
        return [Api(client, address, port) for address, port in dict.fromkeys([own_server, *others])]

    def have_changed(self) -> bool:
        try:
            return self._in_use is not None and vars(kubeconfig.load(self._path_in_use)) != vars(self._in_use)
        except Error:
            return True

    def _path(self) -> str:
        usual_path = kubelet_kubeconfig.in_usual_place(self._root)
        # A running kubelet outranks what an earlier installation has left.
        if self._root == "/" and (usual_path or time.monotonic() > self._looked_at + _PROCESS_SECONDS):
            self._running_path = kubelet_kubeconfig.of_running_kubelet() or self._running_path
            self._looked_at = time.monotonic()
        return self._running_path if os.path.exists(self._running_path) else usual_path
