# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The commands that a fix prints: the user's own command line, without its limit, tags and check mode."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._base.finding import AD_HOC, SCALE

_FLAGS = {"become": "-b", "become_ask_pass": "-K", "ask_pass": "-k", "ask_vault_pass": "-J"}
_OPTIONS = {
    "inventory": "-i",
    "remote_user": "-u",
    "become_user": "--become-user",
    "private_key_file": "--private-key",
    "ssh_common_args": "--ssh-common-args",
    "vault_ids": "--vault-id",
    "vault_password_files": "--vault-password-file",
    "extra_vars": "-e",
}
_USUAL = {"connection": "ssh", "become_method": "sudo"}
# Any value may be a secret, so only those known to be harmless are repeated.
_HARMLESS_VARIABLES = re.compile(
    r"ansible_(user|port|connection|timeout|pipelining|python_interpreter|become(_user|_method)?|(ssh_)?private_key_file)"
    r"|dns_domain|cluster_name"
)
_HARMLESS_SSH = re.compile(
    r"(\s*(-[46AC]|-[FJilp] ?[\w@.,:/~-]+|-o ?(StrictHostKeyChecking|UserKnownHostsFile|ProxyJump|IdentitiesOnly"
    r"|IdentityFile|ConnectTimeout|ServerAlive\w+|Control\w+|LogLevel|User|Port)[= ][\w@.,:/~%-]+)(?!\S))*\s*"
)


class Commands(NamedTuple):
    options: Sequence[str]
    playbook: str

    def fill(self, fix: str, hosts: Sequence[str]) -> str:
        commands = {SCALE: ["ansible-playbook", *self.options, self.playbook]}
        if AD_HOC in fix:
            commands[AD_HOC] = ["ansible", ",".join(hosts), *self.options]
        return re.sub("|".join(commands), lambda match: shlex.join(commands[match[0]]), fix)


def kept_options(arguments: Mapping[str, Any], ours: Collection[str]) -> list[str]:
    """Return the options that decide which inventory is used and how its hosts are reached."""
    words = []
    for key, option in _OPTIONS.items():
        given = arguments.get(key) or ()
        for value in [given] if isinstance(given, str) else given:
            if not _is_harmless(key, value, ours):
                value = "(as before)"
            words += [option, _short(value) if key == "inventory" else value]
    for key, usual in _USUAL.items():
        if arguments.get(key, usual) != usual:
            words += [f"--{key.replace('_', '-')}", arguments[key]]
    return words + [flag for key, flag in _FLAGS.items() if arguments.get(key)]


def _is_harmless(key: str, value: str, ours: Collection[str]) -> bool:
    if re.search(r":[^@\s]*@", value):  # user:password@host
        return False
    if key == "ssh_common_args":
        return bool(_HARMLESS_SSH.fullmatch(value))
    if key != "extra_vars" or value.startswith("@"):
        return True
    try:
        names = json.loads(value) if value.startswith("{") else [word.partition("=")[0] for word in shlex.split(value)]
    except ValueError:
        return False
    return all(name in ours or _HARMLESS_VARIABLES.fullmatch(name) for name in names)


def scale_playbook(given: Sequence[str], playbook_dir: str) -> str:
    """Name our scale playbook as this user reaches it: installed, or in a clone."""
    if playbook_dir.endswith("ansible_collections/kubehosts/cluster/playbooks"):
        return "kubehosts.cluster.scale"
    shortcut = os.path.join(os.path.dirname(playbook_dir), "scale.yml")
    return _short(shortcut if shortcut in map(os.path.abspath, given) else os.path.join(playbook_dir, "scale.yml"))


def _short(path: str) -> str:
    return path.removeprefix(os.getcwd() + os.sep)
