# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How this node's apiserver is restarted, and the stop itself."""

from __future__ import annotations

import signal
import time
from typing import NamedTuple

from .._base.errors import Error
from .._kubeapi.client import is_listening
from .._system.processes import Process, wait_until_clear
from .._system.systemd import members, systemctl, unit_of
from . import kubelet as kubelets
from .apiserver import Apiserver

# After its port has closed, open watches would keep the old process, and so hold up the new one, for a minute.
_GRACE = 2
# The apiserver's own limit for draining, on top of its shutdown delay.
DRAIN = 60


class Method(NamedTuple):
    # The apiserver's unit. With none it is a static pod, which kubelet starts again.
    unit: str | None
    kubelet: Process | None
    # Set if kubelet can be restarted alone.
    kubelet_unit: str | None = None
    # Whether kubelet goes down with the apiserver's unit.
    takes_kubelet: bool = False


def choose(apiserver: Apiserver, given_kubelet_unit: str | None) -> Method:
    """Raise Error if there is no safe way."""
    node, process = apiserver.node, apiserver.process
    kubelet, unit = node.kubelet(), None
    refusal = node.distribution.restart_refusal(process)
    if refusal:
        raise Error(refusal)
    if not process.in_pod():
        unit = unit_of(process, node.distribution.apiserver_units)
        if not unit:
            raise Error(f"Neither kubelet nor systemd runs the apiserver (process {process.pid}). Restart it by hand")
        if any(one.name == "etcd" for one in members(unit, node.processes)):
            raise Error("The apiserver shares its unit with etcd, which is never restarted")
    elif not kubelet:
        raise Error("kubelet is not running, so nothing would start the apiserver again")
    if not kubelet or (unit and members(unit, [kubelet])):
        return Method(unit, kubelet, takes_kubelet=bool(kubelet))
    kubelet_unit = kubelets.unit(node, kubelet, given_kubelet_unit)
    return Method(unit, kubelet, None if kubelets.holds_control_plane(node, kubelet_unit) else kubelet_unit)


def stop(apiserver: Apiserver, unit: str | None, drain: float = DRAIN) -> float:
    """End the process, and return when its port closed."""
    process, allowed = apiserver.process, apiserver.shutdown_delay + drain
    if unit:
        systemctl("restart", "--no-block", "--", unit)
    else:
        process.signal(signal.SIGTERM)
    if wait_until_clear(
        lambda: "open" if process.is_running() and is_listening(apiserver.address, apiserver.port) else "", allowed
    ):
        raise Error(
            f"The apiserver (process {process.pid}) still serves {allowed:g} s after it was told to stop, and was not "
            "killed. Restart no other control plane until it has been replaced."
        )
    closed_at = time.monotonic()
    # A program that has the apiserver built in has more to shut down, and is not held up by watches.
    if process.name == "kube-apiserver" and wait_until_clear(lambda: "running" if process.is_running() else "", _GRACE):
        process.signal(signal.SIGKILL)
    return closed_at
