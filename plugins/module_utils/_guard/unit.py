# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Install, start and remove kubehosts-guard.service. Where all is as it should be, no other program is run."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import zlib
from typing import Sequence

from .._base.errors import Error
from .._safefile.disk import remove, replace_file
from .._system.proc import read_proc, read_system_file
from .._system.processes import wait_until_clear
from .._system.systemd import main_pid, systemctl
from .places import METRICS, UNIT_FILE, UNIT_NAME
from .state import PROGRAM, Store

_START_SECONDS = 30
_ENABLED = f"/etc/systemd/system/multi-user.target.wants/{UNIT_NAME}"
# It takes the Python of the run that installed it, or any other once an upgrade of the system has removed that one.
# Through env, SELinux gives the shell the domain that it would give Python.
# The last argument tells a process that started from this unit and this program from one that is due for a restart.
_TEMPLATE = """\
# Written by kubehosts.cluster, which replaces it. Put changes in a drop-in: systemctl edit kubehosts-guard
[Unit]
Description=Keep the cluster's names in /etc/hosts
RequiresMountsFor={folder}
# cloud-init renders the file in its network stage, which has the second name from 24.3 on.
After=cloud-init.service cloud-init-network.service
Before=kubelet.service k3s.service k3s-agent.service rke2-server.service rke2-agent.service
Before=k0scontroller.service k0sworker.service snap.microk8s.daemon-kubelite.service
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart=/usr/bin/env sh -c '\\
  try() {{ "$$1" -I -S -c "import sys; sys.exit(sys.version_info < (3, 8))" 2>/dev/null && \\
    exec "$$1" -I -S "$$program" "$$stamp"; }}; \\
  program=$$2; stamp=$$3; try "$$1"; try python3; IFS=:; \\
  for folder in $$PATH; do for python in "$$folder"/python3.? "$$folder"/python3.??; do try "$$python"; done; done; \\
  echo "The guard needs Python 3.8 or later. Install python3." >&2; exit 1' \\
  kubehosts-guard {python} {program} {stamp}
SyslogIdentifier=kubehosts-guard
Restart=always
RestartSec=1
# At boot, kubelet waits for no longer than these two together.
TimeoutStartSec=8
TimeoutStopSec=1500ms
WatchdogSec=180
# To take leases, keep a file's owner, and reach pods' files through /proc.
CapabilityBoundingSet=CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_LEASE CAP_SYS_PTRACE
NoNewPrivileges=yes
# It exchanges names in /etc, and kubelet's folder can be anywhere.
ProtectSystem=yes
ProtectHome=read-only
ReadWritePaths=-{folder}{metrics}
# It reads kubelet's credentials, which each distribution keeps somewhere else.
InaccessiblePaths=-/root/.ssh
PrivateDevices=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
SystemCallArchitectures=native
SystemCallFilter=~@clock @cpu-emulation @debug @module @mount @obsolete @raw-io @reboot @swap
SystemCallErrorNumber=EPERM
TasksMax=32
MemoryMax=512M
UMask=0077

[Install]
WantedBy=multi-user.target
"""


def has_systemd() -> bool:
    return os.path.isdir("/run/systemd/system")


def boots_systemd() -> bool:
    return os.path.isdir(os.path.dirname(UNIT_FILE))


def is_installed() -> bool:
    return os.path.lexists(UNIT_FILE)


def is_enabled() -> bool:
    return os.path.lexists(_ENABLED)


def is_active() -> bool:
    """Ask systemd whether the guard runs.

    For when the guard's status does not name a process: it may be about to write one, or unable to.
    """
    return is_installed() and has_systemd() and main_pid(UNIT_NAME) is not None


def running(store: Store) -> list[bytes]:
    """Return the arguments of the guard's process, or none."""
    arguments = read_proc(store.status().pid, "cmdline").split(b"\0")
    return arguments if os.fsencode(store.path(PROGRAM)) in arguments else []


def wake(store: Store) -> None:
    """Have the guard try the API again at once. One that was refused for long asks only rarely."""
    if running(store):
        with contextlib.suppress(ProcessLookupError):
            os.kill(store.status().pid, signal.SIGHUP)


def install(store: Store, program: bytes, metrics_folders: Sequence[str], check_mode: bool, starts: bool = True) -> str:
    """Return what had to be done: installed, replaced, started, restarted or nothing."""
    fields = {
        "folder": store.folder,
        "program": store.path(PROGRAM),
        "python": _quoted(sys.executable),
        "metrics": "".join(f" -{folder}" for folder in metrics_folders),
    }
    stamp = f"{zlib.crc32(program + _TEMPLATE.format(stamp='', **fields).encode()):08x}"
    unit = _TEMPLATE.format(stamp=stamp, **fields).encode()
    if os.path.islink(UNIT_FILE):
        raise Error(f"{UNIT_NAME} is masked. Run systemctl unmask {UNIT_NAME}, or unset etchosts_guard.")
    if read_system_file("/", UNIT_FILE) != unit or store.read(PROGRAM) != program:
        done = "replaced" if is_installed() else "installed"
    elif not starts:
        done = ""
    elif stamp.encode() not in running(store) or not is_enabled():
        done = "started"
    else:
        # It would try the pods again only in a while, and a drop-in that mends the cause needs a restart.
        done = "restarted" if "pods" in store.status().problems else ""
    if done and not check_mode:
        store.write(PROGRAM, program)
        replace_file(UNIT_FILE, unit, 0o644)
        if starts:
            # This also reloads the unit.
            control("enable")
            _restart(store, stamp)
        elif has_systemd():
            systemctl("daemon-reload", timeout=120)
        elif not is_enabled():
            # In a chroot, as where an image is built.
            os.makedirs(os.path.dirname(_ENABLED), exist_ok=True)
            os.symlink(UNIT_FILE, _ENABLED)
    return done


def _quoted(argument: str) -> str:
    """Return a command's argument in a form that systemd neither splits nor expands."""
    escaped = argument.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("$", "$$")
    return f'"{escaped}"'


def _restart(store: Store, stamp: str) -> None:
    earlier = store.status().pid

    def problem() -> str:
        return "" if store.status().pid != earlier and stamp.encode() in running(store) else "not running"

    try:
        control("restart")
    except Error:
        # A very busy node can miss the start's short limit, which is there for the boot. systemd then tries again.
        if wait_until_clear(problem, _START_SECONDS):
            raise


def uninstall(store: Store, metrics_folders: Sequence[str]) -> None:
    """Stop the guard and remove its files. Its folder goes last, so that a rerun knows of whatever is left."""
    if has_systemd() and (is_installed() or running(store)):
        control("stop")
    metrics = (os.path.join(folder, METRICS + end) for folder in metrics_folders for end in ("", ".new"))
    for path in (_ENABLED, UNIT_FILE, *metrics):
        remove(path)
    if has_systemd():
        with contextlib.suppress(Error):  # Unless it has failed, systemd has forgotten it by now.
            control("reset-failed")
        systemctl("daemon-reload", timeout=120)
    if os.path.isdir(store.folder):
        import shutil

        shutil.rmtree(store.folder)


def control(verb: str) -> None:
    try:
        systemctl(verb, UNIT_NAME, timeout=120)
    except Error as error:
        raise Error(f"{str(error).splitlines()[0].rstrip('.')}. See journalctl -u {UNIT_NAME}.") from None
