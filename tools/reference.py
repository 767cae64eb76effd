"""Print docs/reference.md, from the roles' argument specs, the modules' own pages and the kinds of finding."""

from __future__ import annotations

import importlib
import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

REPO = Path(__file__).resolve().parents[1]
PLUGINS = "ansible_collections.kubehosts.cluster.plugins"
ROLES = ("etchosts", "rolling_restart")
UNLIKE_BLOCKINFILE = (
    "path",
    "entries",
    "create",
    "adopt",
    "on_conflict",
    "on_own_loopback",
    "max_loss",
    "lock_timeout",
)
OTHER_MODULES = ("pod_hosts", "control_plane_restart", "kubelet_restart", "apiserver_info")


def role_spec(role: str) -> dict[str, Any]:
    return dict(yaml.safe_load((REPO / f"roles/{role}/meta/argument_specs.yml").read_text())["argument_specs"])


def module_page(module: str) -> dict[str, Any]:
    return dict(yaml.safe_load(importlib.import_module(f"{PLUGINS}.modules.{module}").DOCUMENTATION))


def _text(description: str | Sequence[str]) -> str:
    """Turn Ansible's markup into Markdown."""
    text = description if isinstance(description, str) else " ".join(description)
    text = re.sub(r"\bI\(([^)]*)\)", r"*\1*", text)
    return re.sub(r"\b(?:C|M|O|V|RV)\(((?:[^()]|\([^()]*\))*)\)", r"`\1`", text)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _option(name: str, option: Mapping[str, Any]) -> list[str]:
    default, choices = option.get("default"), option.get("choices", [])
    words = [_text(option["description"])]
    if isinstance(choices, dict):
        words += [f"`{choice}`: {meaning}" for choice, meaning in choices.items()]
    elif choices:
        words.append(f"One of {', '.join(f'`{choice}`' for choice in choices)}.")
    if aliases := option.get("aliases"):
        words.append(f"Also spelt {', '.join(f'`{alias}`' for alias in aliases)}.")
    shown = "" if default is None else f"`{default if isinstance(default, str) else json.dumps(default)}`"
    return [f"`{name}`", shown, " ".join(words)]


def _options(page: Mapping[str, Any]) -> Iterator[str]:
    yield _text(page["description"])
    yield _table(("Name", "Default", "Meaning"), (_option(*item) for item in page["options"].items()))


def _sections() -> Iterator[str]:
    yield "# Reference\n\n<!-- Made by `make docs`. Edit the sources that tools/reference.py names. -->"
    for role in ROLES:
        for entry, page in role_spec(role).items():
            yield f"## Role `{role}`" if entry == "main" else f"### {page['short_description']}"
            yield from _options(page)

    yield "## Module `hosts_block`"
    page = module_page("hosts_block")
    yield from _options({**page, "options": {name: page["options"][name] for name in UNLIKE_BLOCKINFILE}})
    yield "`ansible-doc kubehosts.cluster.hosts_block` also gives the options of `blockinfile`, and the return values."

    yield "## Other modules\n\nThese are for your own tasks. `ansible-doc kubehosts.cluster.NAME` gives their options."
    yield _table(("Name", "Job"), ((f"`{name}`", module_page(name)["short_description"]) for name in OTHER_MODULES))

    yield "## Kinds of finding"
    yield (
        "A run prints the fix with each finding. Where two severities are given, the second is that in an audit.\n"
        "[Exit codes and the report](report.md#findings) has the exceptions."
    )
    kinds = importlib.import_module(f"{PLUGINS}.plugin_utils._report.kinds").KINDS
    severities = {name: ", ".join(dict.fromkeys((kind.writing, kind.read_only))) for name, kind in kinds.items()}
    rows = ((f"`{name}`", severities[name], kind.meaning) for name, kind in kinds.items())
    yield _table(("Kind", "Severity", "Meaning"), rows)


def render() -> str:
    return "\n\n".join(_sections()) + "\n"


if __name__ == "__main__":
    sys.path.insert(0, str(REPO / "collections"))
    sys.stdout.write(render())
