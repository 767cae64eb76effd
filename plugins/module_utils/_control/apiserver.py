# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""This node's apiserver: its process, where it listens, how to sign in, and which names it sees."""

from __future__ import annotations

import os
from typing import Iterator, NamedTuple, Sequence

from .._base.errors import Error
from .._distros.detect import Installation, installation
from .._distros.table import DISTRIBUTIONS
from .._hosts.pod_copy_merge import Merged
from .._kubeapi import kubeconfig as kubeconfigs
from .._kubeapi.client import REQUEST_TIMEOUT, Api, Client, is_local
from .._pods.node_file import NodeFile
from .._pods.pod_file import private_copy
from .._system.processes import Process, flag_values, go_duration

KUBECONFIG_ADVICE = "Set kubeconfig (in the roles, etchosts_kubeconfig) to an administrator's"


class NoAccessError(Error):
    """The apiserver answers, but nothing on the node lets us verify it and sign in."""


class Access(NamedTuple):
    api: Api
    # Each kubeconfig that was tried before the one that works, and why it does not.
    notes: Sequence[str] = ()
    # The address in that kubeconfig, which is not used.
    server: str = ""


def running() -> Apiserver | None:
    """Return the apiserver that runs on this node, if one does."""
    node = installation()
    process = node.apiserver()
    return Apiserver(process, node) if process else None


class Apiserver:
    def __init__(self, process: Process, node: Installation) -> None:
        self.process = process
        self.node = node
        self.port = int(process.flag("secure-port") or node.distribution.port)
        # It goes on serving this long after SIGTERM, while /readyz fails, so that load balancers can drain it.
        self.shutdown_delay = go_duration(process.flag("shutdown-delay-duration"))
        self.advertised = process.flag("advertise-address")
        self.address = self._own_address()

    def _own_address(self) -> str:
        """Return where this very process listens. A kubeconfig's address may be another node's, or a balancer's."""
        bound = self.process.flag("bind-address")
        if bound not in ("", "0.0.0.0", "::"):
            return bound
        if self.advertised and is_local(self.advertised):
            return self.advertised
        return "127.0.0.1"

    def address_types(self) -> list[str]:
        """Return the types of a Node's address by which it dials a kubelet, in its order of preference."""
        values = flag_values(self.process.argv, "kubelet-preferred-address-types")
        given = [kind.strip() for value in values for kind in value.split(",")]
        return given or list(self.node.distribution.address_types)

    def copy(self, node_file: NodeFile) -> Merged:
        """Return how its hosts file compares with the node's."""
        copy = private_copy(self.process, node_file)
        return node_file.merge(copy.content) if copy else Merged(node_file.content, stale=False)

    def sign_in(self, kubeconfig: str | None, timeout: float = REQUEST_TIMEOUT) -> Access:
        """Return the first credentials that the apiserver accepts. Raise Error if it does not answer."""
        refusals: list[tuple[str, str]] = []
        paths = [kubeconfig] if kubeconfig else list(self._kubeconfigs())
        for path in paths:
            try:
                credentials = kubeconfigs.load(path) if path else self._anonymous()
                api = Api(Client(credentials), self.address, self.port)
            except Error as error:
                refusals.append((path, str(error)))
                if path == kubeconfig and isinstance(error, kubeconfigs.NoCredentialsError):
                    paths += [other for other in self._kubeconfigs() if other != kubeconfig]
                continue
            answer = api.get("/readyz", timeout)
            if not answer.status and not answer.distrusted:
                raise Error(answer.message())
            if answer.status not in (0, 401):
                instead = f"{path} is used instead" if path else "No other works, so requests are anonymous"
                notes = [f"{refused} is not usable: {cause}. {instead}." for refused, cause in refusals]
                return Access(api, notes, credentials.server)
            refusals.append((path, answer.message()))
        causes = "; ".join(f"{path or 'no credentials'}: {cause}" for path, cause in refusals)
        raise NoAccessError(f"No kubeconfig gives access to the apiserver ({causes}). {KUBECONFIG_ADVICE}")

    def _kubeconfigs(self) -> Iterator[str]:
        """Yield the paths to try, administrators' first. The last is empty, and stands for no credentials."""
        distributions = [self.node.distribution, *DISTRIBUTIONS] if self.node.distribution.name else DISTRIBUTIONS
        paths = [path for distribution in distributions for path in distribution.kubeconfigs]
        yield from filter(os.path.exists, dict.fromkeys(paths))
        # These two can at least ask /readyz.
        kubelet = self.node.kubelet()
        if kubelet and kubelet.flag("kubeconfig"):
            yield kubelet.flag("kubeconfig")
        yield ""

    def _anonymous(self) -> kubeconfigs.Credentials:
        try:
            with open(self.process.path(self.process.flag("client-ca-file")), "rb") as stream:
                return kubeconfigs.Credentials("", stream.read())
        except OSError:
            raise Error("the cluster's CA was not found") from None
