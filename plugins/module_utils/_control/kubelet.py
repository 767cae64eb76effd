# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find kubelet, and restart it."""

from __future__ import annotations

import contextlib
import glob
import http.client
import re

from .._base.errors import Error
from .._pods.node_file import NodeFile
from .._system.processes import Process, find, wait_until_clear
from .._system.systemd import systemctl, unit_of

_USUAL_UNITS = ("kubelet", "rke2-server", "rke2-agent", "k3s", "k3s-agent")


def running() -> Process | None:
    # k3s has kubelet built in.
    return next(iter(find("kubelet", "k3s-agent", "k3s-server")), None)


def unit(kubelet: Process, given: str | None) -> str:
    found = given or unit_of(kubelet, _USUAL_UNITS, ("rke2", "k0s"))
    if not found:
        raise Error(
            f"No systemd unit was found that runs kubelet (process {kubelet.pid}). "
            "Set kubelet_unit (in the role, rolling_restart_kubelet_unit)."
        )
    return found


def restart(kubelet: Process, name: str, timeout: float) -> None:
    """Restart the unit, and wait until a new kubelet is healthy."""

    def problem() -> str:
        if kubelet.is_running():
            return f"process {kubelet.pid} is still running, so that may be the wrong unit"
        new = running()
        return _health_problem(new) if new else "it is not running"

    systemctl("restart", "--no-block", "--", name)
    last = wait_until_clear(problem, timeout)
    if last:
        raise Error(
            f"kubelet did not come back within {timeout:g} s of restarting {name}: {last}. See `journalctl -u {name}`."
        )


def restart_worker(given_unit: str | None, expect: str | None, force: bool, timeout: float, check_mode: bool) -> str:
    """Return the outcome."""
    kubelet = running()
    if kubelet is None:
        return "absent"
    node = NodeFile(expect=expect)
    if not force and not node.would_change and kubelet.start_time() >= node.changed_at():
        return "current"
    if kubelet.name == "k3s-server":
        raise Error("This kubelet is part of a k3s server, with the apiserver. List the node among the control planes.")
    name = unit(kubelet, given_unit)
    if not check_mode:
        restart(kubelet, name, timeout)
    return "restarted"


def _setting(kubelet: Process, flag: str, key: str, default: str) -> str:
    """A flag outranks the drop-ins, and those outrank the configuration file."""
    paths = [kubelet.path(kubelet.flag("config"))]
    if kubelet.flag("config-dir"):
        paths += sorted(glob.glob(glob.escape(kubelet.path(kubelet.flag("config-dir"))) + "/*.conf"))
    for path in paths:
        with contextlib.suppress(OSError), open(path, encoding="utf-8", errors="replace") as stream:
            found = re.search(rf"""(?:^|[{{,])\s*"?{key}"?\s*:\s*["']?([\w.:]+)""", stream.read(), re.M)
            default = found[1] if found else default
    return kubelet.flag(flag, default)


def _health_problem(kubelet: Process) -> str:
    port = int(_setting(kubelet, "healthz-port", "healthzPort", "10248"))
    if not port:  # switched off
        return ""
    address = _setting(kubelet, "healthz-bind-address", "healthzBindAddress", "127.0.0.1")
    connection = http.client.HTTPConnection("127.0.0.1" if address in ("0.0.0.0", "::") else address, port, timeout=5)
    try:
        connection.request("GET", "/healthz")
        status = connection.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        return f"its health port {port} does not answer ({error})"
    finally:
        connection.close()
    return "" if status == 200 else f"its health port {port} answers {status}"
