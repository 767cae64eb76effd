# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The commands that a fix prints: the user's own command line, less its limit."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._base.finding import AD_HOC, RERUN, SCALE
from ...module_utils._visit.records import Stage
from .._table.plan import Playbook

_FLAGS = {"become": "-b", "become_ask_pass": "-K", "ask_pass": "-k", "ask_vault_pass": "-J"}
_OPTIONS = {
    "inventory": "-i",
    "remote_user": "-u",
    "become_user": "--become-user",
    "private_key_file": "--private-key",
    "ssh_common_args": "--ssh-common-args",
    "ssh_extra_args": "--ssh-extra-args",
    "become_password_file": "--become-password-file",
    "connection_password_file": "--connection-password-file",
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


# Our own playbook, for a fix that chooses tags itself.
_PLAIN_SCALE = "<plain>"
_NO_RESTART = ["--skip-tags", "restart"]


class Invocation(NamedTuple):
    """How Ansible was started."""

    arguments: Mapping[str, Any]
    # False if the playbook is the user's own, which imports ours or uses a role.
    is_ours: bool
    # The name by which this user reaches our playbook scale.
    scale: str
    # Our variables that the user's playbook sets.
    variables: Mapping[str, object]
    # The pattern of etchosts_cluster, if it is set.
    cluster: str = ""
    # The folder whose group_vars and host_vars the run has read, if that matters.
    folder: str = ""

    def commands(self, playbook: str, stages: Collection[str], ours: Collection[str]) -> dict[str, Sequence[str]]:
        """Return the words for each placeholder. `ours` are the variables whose values may be shown."""
        given = self.arguments
        options = kept_options(self.arguments, ours)
        same = ["ansible-playbook", *options, *map(_short, given.get("args", ())), *self._to_stay_in_cluster(options)]
        for option, tags in (("--tags", given.get("tags")), ("--skip-tags", given.get("skip_tags"))):
            if tags and (option, *tags) != ("--tags", "all"):
                same += [option, ",".join(sorted(tags))]
        plain = ["ansible-playbook", *options, self.scale]
        # Before the user's own -e, which outranks what their playbook sets.
        variables = {**self.variables, **self._cluster_variable(options)}
        if variables:
            plain[1:1] = ["-e", json.dumps(variables)]
        if self.folder and self.folder != os.getcwd():
            environment = ["env", f"ANSIBLE_PLAYBOOK_DIR={_short(self.folder)}"]
            plain = environment + plain
            same = environment + same if self.is_ours else same
        if self.folder:
            options = [*options, "--playbook-dir", os.path.relpath(self.folder)]
        if playbook in (Playbook.AUDIT, Playbook.PREVIEW):
            mend = plain
        elif self.is_ours and playbook == Playbook.SCALE:
            mend = plain if Stage.RESTART in stages else plain + _NO_RESTART
        else:
            mend = same
        dry = [f"--{flag}" for flag in ("check", "diff") if given.get(flag)]
        return {RERUN: same + dry, SCALE: mend, _PLAIN_SCALE: plain, AD_HOC: options}

    def _cluster_variable(self, options: Sequence[str]) -> dict[str, str]:
        """Return etchosts_cluster, unless the options have it. The limit may have chosen it, and a fix drops that."""
        if not self.cluster or any("etchosts_cluster" in word for word in options):
            return {}
        return {"etchosts_cluster": self.cluster}

    def _to_stay_in_cluster(self, options: Sequence[str]) -> list[str]:
        """Return the words that keep the user's command off other clusters, once its limit is gone."""
        if not (self.cluster and self.arguments.get("subset")):
            return []
        if not self.is_ours:
            # Its other plays may be for other clusters.
            return ["--limit", self.cluster]
        variable = self._cluster_variable(options)
        return ["-e", json.dumps(variable)] if variable else []


def fill(fix: str, commands: Mapping[str, Sequence[str]], hosts: Sequence[str]) -> str:
    """Put the commands in place of a fix's placeholders."""
    if "<" not in fix or not commands:
        return fix
    words = {**commands, AD_HOC: ["ansible", ",".join(hosts), *commands[AD_HOC]]}
    fix = re.sub(rf"{SCALE}(?=( --limit \S+)? --(skip-)?tags )", _PLAIN_SCALE, fix)
    return re.sub("|".join(words), lambda match: shlex.join(words[match[0]]), fix)


def kept_options(arguments: Mapping[str, Any], ours: Collection[str]) -> list[str]:
    """Return the options that decide which inventory is used and how its hosts are reached."""
    words = []
    for key, option in _OPTIONS.items():
        given = arguments.get(key) or ()
        given_values = [given] if isinstance(given, str) else given
        for value in given_values:
            shown = value
            if not _is_harmless(key, value, ours):
                # Pasted as it is, this stops Ansible. Without the @, it would run on without the variable.
                shown = "@(as before)" if key == "extra_vars" else "(as before)"
            words += [option, _short(shown) if key == "inventory" else shown]
    for key, usual in _USUAL.items():
        if arguments.get(key, usual) != usual:
            words += [f"--{key.replace('_', '-')}", arguments[key]]
    return words + [flag for key, flag in _FLAGS.items() if arguments.get(key)]


def _is_harmless(key: str, value: str, ours: Collection[str]) -> bool:
    if re.search(r":[^@\s]*@", value):  # user:password@host
        return False
    if key in ("ssh_common_args", "ssh_extra_args"):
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
    if not playbook_dir.endswith("playbooks") or playbook_dir.endswith(
        "ansible_collections/kubehosts/cluster/playbooks"
    ):
        return "kubehosts.cluster.scale"
    shortcut = os.path.join(os.path.dirname(playbook_dir), "scale.yml")
    return _short(shortcut if shortcut in map(os.path.abspath, given) else os.path.join(playbook_dir, "scale.yml"))


def _short(path: str) -> str:
    return path.removeprefix(os.getcwd() + os.sep)
