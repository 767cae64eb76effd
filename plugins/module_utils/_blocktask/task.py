# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One task of `hosts_block`, from its options to its result."""

from __future__ import annotations

import functools
import os
import shlex
from typing import TYPE_CHECKING, Any, Iterable

from .._base.errors import Error, listing
from .._hosts.block import make_adopted_marker, make_marker
from .._hosts.conflicts import refusal
from .._hosts.loss import loss_limit, refuse_loss
from .._hosts.splice import LOCALHOST, BlockSpec, Splice
from .._hosts.syntax import Entry, pairs
from .._safefile.rewrite import Method, Rewrite, Rewritten, diff
from .._safefile.update import update
from . import options

if TYPE_CHECKING:
    from ansible.module_utils.basic import AnsibleModule


def _spec(params: dict[str, Any]) -> BlockSpec:
    """Return the block that the options describe."""
    encoding = options.codec(params["encoding"])
    marks = (params["marker_begin"], params["marker_end"])
    marker = make_marker(params["marker"], *marks, encoding)
    adopt = [
        make_adopted_marker(template, *pair, encoding)
        for template in params["adopt"]
        for pair in dict.fromkeys([("BEGIN", "END"), marks])
    ]
    if params["state"] == "absent":
        lines = []
    elif params["entries"] is not None:
        lines = options.entry_lines(params["entries"])
    else:
        lines = options.block_lines(params["block"] or "", [marker, *adopt], encoding)
    return BlockSpec(
        marker,
        lambda _blocks: lines,
        adopt=[other for other in adopt if lines and other != marker],
        remove_conflicts=params["on_conflict"] == "remove",
        remove_own_loopback=params["on_own_loopback"] == "remove",
        place=options.placer(params["insertbefore"], params["insertafter"], encoding),
        prepend_newline=params["prepend_newline"],
        append_newline=params["append_newline"],
    )


def _splice(spec: BlockSpec, data: bytes | None) -> Splice:
    host = os.uname().nodename.lower().partition(".")[0]
    # Debian keeps 127.0.1.1 for the machine's name, and cloud-init's templates put no other name on loopback.
    rendered = b"'manage_etc_hosts'" in (data or b"")[:1024]

    def is_own(name: str, entry: Entry) -> bool:
        return rendered or entry.address == "127.0.1.1" or name.partition(".")[0] == host

    return Splice(LOCALHOST + b"\n" if data is None else data, spec._replace(is_own=is_own))


def _validate(module: AnsibleModule, content: bytes) -> None:
    candidate = os.path.join(module.tmpdir, "hosts")
    with open(candidate, "wb") as stream:
        stream.write(content)
    try:
        status, _out, errors = module.run_command(module.params["validate"].replace("%s", shlex.quote(candidate)))
    finally:
        os.unlink(candidate)
    if status:
        raise Error(f"failed to validate: rc:{status} error:{errors}")


def run(module: AnsibleModule) -> dict[str, Any]:
    """Do the task, and return its result. Raise Error if it fails."""
    params = module.params
    path = params["path"]
    present = params["state"] == "present"
    percent = loss_limit(params["max_loss"], "max_loss")
    if params["validate"] and "%s" not in params["validate"]:
        raise Error(f"validate must contain %s: {params['validate']}")
    try:
        spec = _spec(params)
    except UnicodeEncodeError as error:
        odd = error.object[error.start : error.end][:20]
        raise Error(f"{odd!a} cannot be written in {params['encoding']}. Remove it, or change encoding.") from None
    splice_for = functools.lru_cache(maxsize=2)(functools.partial(_splice, spec))

    def edit(data: bytes | None) -> bytes | None:
        if data is None and present and not params["create"]:
            raise Error(f"Path {path} does not exist. Correct it, or set create to true.", rc=257)
        splice = splice_for(data)
        if splice.conflicts and params["on_conflict"] == "fail":
            raise refusal(path, splice.conflicts, "on_conflict")
        if present and percent < 100:
            refuse_loss(
                splice.old_entries(), [*splice.entries, *splice.kept], f"the block of {path}", percent, "max_loss: 100%"
            )
        return None if data is None and not present else splice.data

    validate = functools.partial(_validate, module) if params["validate"] else None

    def wants_backup(old: bytes) -> bool:
        return params["backup"] or splice_for(old).edits_others_lines

    job = Rewrite(edit, spec.marker.begin, params["lock_timeout"], wants_backup, validate)
    outcome = update(path, job, module.check_mode)
    splice = splice_for(outcome.before)
    if splice.conflicts and outcome.method is not Method.NONE:
        splice.renumber(splice_for(outcome.after))
    _warn(module, splice, outcome)
    return _result(module, splice, outcome)


def _warn(module: AnsibleModule, splice: Splice, outcome: Rewritten) -> None:
    path = module.params["path"]

    def warn_of(problems: Iterable[object], consequence: str) -> None:
        described = [str(problem) for problem in problems]
        if described:
            module.warn(f"In {path}, {listing(described, '; ')}. {consequence}.")

    warn_of([conflict for conflict in splice.conflicts if not conflict.removed], "Resolvers may give either address")
    warn_of(splice.own_loopback_held, "on_own_loopback edits no other tool's block, so the name stays")
    warn_of(splice.damage(), "Such markers are dropped and such copies merged; the lines around them are kept")
    if outcome.fallback:
        module.warn(f"{path} was written by the fallback method {outcome.method}, because {outcome.fallback}.")
    if b"\0" in (outcome.after or b""):
        module.warn(f"{path} has NUL bytes, as in UTF-16, and resolvers cannot read those lines. Save it as UTF-8.")


def _mappings(names_and_addresses: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"name": name, "address": address} for name, address in sorted(names_and_addresses)]


def _result(module: AnsibleModule, splice: Splice, outcome: Rewritten) -> dict[str, Any]:
    path = module.params["path"]
    messages = ["Interrupted write repaired"] if outcome.repaired else []
    if outcome.before is None and outcome.after is not None:
        messages.append("File created")
    elif outcome.before != outcome.after:
        messages.append("Block inserted" if splice.lines else "Block removed")

    attributes: dict[str, Any] = dict.fromkeys(["before_header", "after_header"], f"{path} (file attributes)")
    real = os.path.realpath(path)
    if os.path.exists(real):
        if outcome.method is Method.CREATE:
            module.set_default_selinux_context(real, False)
        arguments = module.load_file_common_arguments(module.params, path=real)
        if module.set_fs_attributes_if_different(arguments, False, diff=attributes):
            messages.append("ownership, perms or SE linux context changed")

    added, removed = splice.changes()
    result = {
        "changed": bool(messages),
        "msg": " and ".join(messages),
        "added": _mappings(added),
        "removed": _mappings(removed),
        "adopted_kept": _mappings(pairs(splice.kept)),
        "adopted_dropped": _mappings(pairs(splice.dropped)),
        "conflicts": [conflict.as_result() for conflict in splice.conflicts],
        "own_loopback": sorted(set(splice.own_loopback)),
        "write_method": outcome.method.value,
    }
    if outcome.backup_file:
        result["backup_file"] = outcome.backup_file
    if module._diff:
        result["diff"] = [diff(path, outcome), attributes]
    return result
