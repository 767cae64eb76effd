# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The folder whose group_vars and host_vars our playbooks read, as the user's own plays do.

Ansible reads those beside the file that a play is in, which for ours is inside the collection. Each of our plays
therefore moves to the user's folder as it starts. Precedence, vault, `playbook_dir` and lookups are then Ansible's own.
"""

from __future__ import annotations

import os
import shlex
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ansible.parsing.dataloader import DataLoader

from . import private

_COLLECTION = Path(__file__).resolve().parents[3]
_VARIABLE_FOLDERS = ("group_vars", "host_vars")
_IMPORT_KEYWORDS = ("import_playbook", "ansible.builtin.import_playbook", "ansible.legacy.import_playbook")


class Project(NamedTuple):
    # None if our plays stay where they are.
    folder: Path | None
    # Further folders with variables. A play can read only one.
    passed_over: Sequence[Path] = ()
    # Why the run must stop, and what to do.
    problem: str = ""


def enter_project(loader: DataLoader) -> None:
    """Have the play that is starting read the project's folder."""
    if folder := find_project(loader).folder:
        private.move_play(loader, folder)


def find_project(loader: DataLoader) -> Project:
    """Choose the folder beside the playbook that imports ours, or else the working folder."""
    projects = [_choose_among(folders) for folders in _candidates(loader)]
    with_variables = {project.folder: project for project in projects if has_variables(project.folder)}
    if len(with_variables) > 1:
        folders = " and ".join(map(str, with_variables))
        return Project(
            None,
            problem=f"our playbooks are imported from {folders}, which each have group_vars or host_vars, and a run"
            " can read only one of them. Run each importing playbook in a command of its own.",
        )
    refused = [project for project in projects if project.problem]
    return [*refused, *with_variables.values(), *projects][0]


def is_our_playbook(name: str) -> bool:
    """Whether a playbook's name or path stands for one of this collection's."""
    path = Path(name).resolve()
    return name.startswith("kubehosts.cluster.") or path.parent == _COLLECTION / "playbooks" or _is_shortcut(path)


def is_in_collection(folder: Path) -> bool:
    return folder.resolve().is_relative_to(_COLLECTION / "playbooks")


def has_variables(folder: Path | None) -> bool:
    return folder is not None and any(os.path.isdir(folder / name) for name in _VARIABLE_FOLDERS)


def chosen_working_folder() -> Path | None:
    """Return the folder of Ansible's setting playbook_dir, which stands in for the working folder as in `ansible`."""
    chosen = private.setting("PLAYBOOK_DIR")
    return Path(chosen) if chosen else None


def inventory_folders() -> list[Path]:
    """Return the folders whose variables Ansible reads for every play, because an inventory source is there."""
    sources = private.command_line().get("inventory") or ()
    paths = [Path(os.path.abspath(source)) for source in sources if source and os.path.exists(source)]
    return [path if path.is_dir() else path.parent for path in paths]


def _is_shortcut(path: Path) -> bool:
    return path == _COLLECTION / "scale.yml"


def _candidates(loader: DataLoader) -> list[list[Path]]:
    """Return for each use of our playbooks the folders that may have its variables, the one that outranks first."""
    working_folder = chosen_working_folder() or Path.cwd()
    candidates = []
    for name in map(str, private.command_line().get("args", ())):
        path = Path(os.path.abspath(name))
        if _is_shortcut(path.resolve()):
            candidates.append([working_folder, path.parent])
        elif is_our_playbook(name):
            candidates.append([working_folder])
        else:
            candidates += [[*folders, working_folder] for folders in _importing_folders(loader, path)]
    return candidates or [[working_folder]]


def _importing_folders(loader: DataLoader, playbook: Path) -> Iterator[list[Path]]:
    """Yield for each import of ours the folders of the playbooks that lead to it, the innermost first."""
    for imported in _imports(loader, playbook):
        path = Path(os.path.normpath(playbook.parent / imported))
        # A templated name may be ours.
        if "{{" in imported or imported.startswith("kubehosts.cluster.") or is_our_playbook(str(path)):
            yield [playbook.parent]
        else:
            yield from ([*folders, playbook.parent] for folders in _importing_folders(loader, path))


def _imports(loader: DataLoader, playbook: Path) -> list[str]:
    """Return the playbooks that a file imports. A name that is no file is that of a playbook in another collection."""
    if not playbook.is_file():
        return []
    # From the cache, Ansible would get a playbook that it has yet to run with its templates marked as untrusted.
    entries = loader.load_from_file(str(playbook), cache="none") or ()
    return [str(entry[keyword]) for entry in entries for keyword in _IMPORT_KEYWORDS if keyword in entry]


def _choose_among(folders: Sequence[Path]) -> Project:
    """Take the first folder that has variables which Ansible would not read anyway."""
    first = folders[0]
    read_anyway = {folder.resolve() for folder in inventory_folders()}
    others = {folder.resolve(): folder for folder in folders[1:]}
    unread = [folder for real, folder in others.items() if real not in {*read_anyway, first.resolve()}]
    chosen, *passed_over = list(filter(has_variables, [first, *unread])) or [first]
    exposed = _writable_by_anyone(chosen)
    if not exposed:
        return Project(chosen, [folder for folder in passed_over if not _writable_by_anyone(folder)])
    if not has_variables(chosen) or chosen.resolve() in read_anyway:
        return Project(None)
    return Project(
        None,
        problem=f"the variables in {chosen} were not read, because any user can write to {exposed}. If they are yours,"
        f" check them and run chmod o-w {shlex.quote(str(exposed))}. Otherwise run from another folder.",
    )


def _writable_by_anyone(folder: Path) -> Path | None:
    """Return the first path through which any user could set the folder's variables."""
    for path in _variable_paths(folder):
        with suppress(OSError):  # What we can't look at, Ansible can't read either.
            if path.stat().st_mode & stat.S_IWOTH:
                return path
    return None


def _variable_paths(folder: Path) -> Iterator[Path]:
    yield folder
    for name in _VARIABLE_FOLDERS:
        for parent, _folders, files in os.walk(folder / name, followlinks=True):
            yield Path(parent)
            yield from (Path(parent, file) for file in files)
