# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The commands that a fix prints: the user's own command line, without its limit, tags and check mode."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._findings import AD_HOC, SCALE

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
_MAY_BE_SECRET = re.compile(r"(pass|pw|secret|token|key(?!_file)|cred|auth|cert)\w*\W{0,2}[=:]|://\S+@", re.IGNORECASE)


@dataclass(frozen=True)
class Commands:
    options: Sequence[str]
    playbook: str

    def fill(self, fix: str, hosts: Sequence[str]) -> str:
        commands = {SCALE: ["ansible-playbook", *self.options, self.playbook]}
        if AD_HOC in fix:
            commands[AD_HOC] = ["ansible", ",".join(hosts), *self.options]
        return re.sub("|".join(commands), lambda match: shlex.join(commands[match[0]]), fix)


def kept_options(arguments: Mapping[str, Any]) -> list[str]:
    """Return the options that decide which inventory is used and how its hosts are reached."""
    words = []
    for key, option in _OPTIONS.items():
        given = arguments.get(key) or ()
        for value in [given] if isinstance(given, str) else given:
            secret = key == "extra_vars" and _MAY_BE_SECRET.search(value)
            words += [option, "(as before)" if secret else _short(value) if key == "inventory" else value]
    for key, usual in _USUAL.items():
        if arguments.get(key, usual) != usual:
            words += [f"--{key.replace('_', '-')}", arguments[key]]
    return words + [flag for key, flag in _FLAGS.items() if arguments.get(key)]


def scale_playbook(given: Sequence[str], playbook_dir: str) -> str:
    """Name our scale playbook as this user reaches it: installed, or in a clone."""
    if playbook_dir.endswith("ansible_collections/kubehosts/cluster/playbooks"):
        return "kubehosts.cluster.scale"
    shortcut = os.path.join(os.path.dirname(playbook_dir), "scale.yml")
    return _short(shortcut if shortcut in map(os.path.abspath, given) else os.path.join(playbook_dir, "scale.yml"))


def _short(path: str) -> str:
    return path.removeprefix(os.getcwd() + os.sep)
