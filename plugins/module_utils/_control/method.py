# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How this node's apiserver is restarted, and the stop itself."""

from __future__ import annotations

import signal
import time
from typing import NamedTuple

from .._base.errors import Error
from .._distros.table import SHARES_UNIT_WITH_ETCD
from .._kubeapi.client import is_listening
from .._system.processes import Process, wait_until
from .._system.systemd import members, systemctl, unit_of
from . import kubelet as kubelets
from .apiserver import Apiserver

# After its port has closed, open watches would keep the old process, and so hold up the new one, for a minute.
_GRACE = 2
# The apiserver's own limit for draining, on top of its shutdown delay.
DRAIN = 60
_POD_LOGS = "/var/log/pods/*kube-apiserver*"


class Method(NamedTuple):
    # The apiserver's unit. With none it is a static pod, which kubelet starts again.
    unit: str | None
    kubelet: Process | None
    # Set if kubelet can be restarted alone.
    kubelet_unit: str | None = None
    # Whether kubelet goes down with the apiserver's unit.
    takes_kubelet: bool = False

    @property
    def unit_with_kubelet(self) -> str | None:
        """The unit whose restart gives the node a new kubelet. None if kubelet is left alone."""
        return self.unit if self.takes_kubelet else self.kubelet_unit

    def logs(self) -> str:
        """Say where to look if the apiserver does not come back."""
        if self.unit:
            return f"`journalctl -u {self.unit}`"
        if self.kubelet_unit:
            return f"`journalctl -u {self.kubelet_unit}` and {_POD_LOGS}"
        return _POD_LOGS


def choose(apiserver: Apiserver, given_kubelet_unit: str | None) -> Method:
    """Return how to restart it, or raise Error if there is no safe way."""
    node = apiserver.node
    refusal = node.distribution.restart_refusal(apiserver.process)
    if refusal:
        raise Error(refusal)
    kubelet = node.kubelet()
    unit = None if apiserver.process.in_pod() else _own_unit(apiserver)
    if kubelet is None:
        if unit is None:
            raise Error("kubelet is not running, so nothing would start the apiserver again")
        return Method(unit, kubelet)
    if unit and members(unit, [kubelet]):
        return Method(unit, kubelet, takes_kubelet=True)
    kubelet_unit = kubelets.unit(node, kubelet, given_kubelet_unit)
    if kubelets.holds_control_plane(node, kubelet_unit):
        return Method(unit, kubelet)
    return Method(unit, kubelet, kubelet_unit)


def _own_unit(apiserver: Apiserver) -> str:
    """Return the unit of an apiserver that is no pod, or raise Error if it has none that may be restarted."""
    process = apiserver.process
    unit = unit_of(process, apiserver.node.distribution.apiserver_units)
    if not unit:
        raise Error(f"Neither kubelet nor systemd runs the apiserver (process {process.pid}). Restart it by hand")
    if any(member.name == "etcd" for member in members(unit, apiserver.node.processes)):
        raise Error(SHARES_UNIT_WITH_ETCD)
    return unit


def stop(apiserver: Apiserver, unit: str | None, drain: float = DRAIN) -> float:
    """End the process, and return when its port closed."""
    process = apiserver.process

    def has_stopped_serving() -> bool:
        return not (process.is_running() and is_listening(apiserver.address, apiserver.port))

    if unit:
        systemctl("restart", "--no-block", "--", unit)
    else:
        process.signal(signal.SIGTERM)
    allowed = apiserver.shutdown_delay + drain
    if not wait_until(has_stopped_serving, allowed):
        raise Error(
            f"The apiserver (process {process.pid}) still serves {allowed:g} s after it was told to stop, and was not "
            "killed. Restart no other control plane until it has been replaced."
        )
    closed_at = time.monotonic()
    # A program that has the apiserver built in has more to shut down, and is not held up by watches.
    if process.name == "kube-apiserver" and not wait_until(lambda: not process.is_running(), _GRACE):
        process.signal(signal.SIGKILL)
    return closed_at
