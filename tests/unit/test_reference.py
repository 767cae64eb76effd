"""The reference, its sources and the code say the same."""

import importlib
import re
from unittest import mock

import pytest
import yaml
from ansible_collections.kubehosts.cluster.plugins.doc_fragments._node import ModuleDocFragment
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.kinds import KINDS
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.settings import hosts_path, node_options
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.values import Variables

from tools import reference
from tools.reference import REPO, ROLES

OPTIONS = {
    name: option
    for role in ROLES
    for page in reference.role_spec(role).values()
    for name, option in page["options"].items()
}
DEFAULTS = {
    name: value
    for role in ROLES
    for name, value in yaml.safe_load((REPO / f"roles/{role}/defaults/main.yml").read_text()).items()
}
PAGES = [REPO / "README.md", *REPO.glob("docs/*.md")]
VARIABLE = r"\b(?:etchosts|rolling_restart)_[a-z0-9_]+"
SHARED = "kubehosts.cluster._node."
NOT_VARIABLES = {"etchosts_node", "etchosts_nodes", "etchosts_control_plane"}


def source(*patterns):
    return "".join(path.read_text() for pattern in patterns for path in REPO.glob(pattern))


def test_the_page_is_as_make_docs_writes_it():
    assert (REPO / "docs/reference.md").read_text() == reference.render()


def test_the_code_reads_just_the_variables_that_are_described():
    read = re.findall(VARIABLE, source("plugins/plugin_utils/**/*.py", "plugins/action/*.py", "roles/*/tasks/*.yml"))

    assert set(read) - NOT_VARIABLES == set(OPTIONS)


def test_the_roles_defaults_are_the_described_ones_and_the_codes():
    assert {name: OPTIONS[name]["default"] for name in DEFAULTS} == DEFAULTS
    unset, given = Variables({}), Variables(DEFAULTS)
    assert node_options(unset, []) == node_options(given, [])
    assert hosts_path(unset) == hosts_path(given)


def test_the_code_raises_just_the_kinds_that_are_described():
    code = source("plugins/module_utils/**/*.py", "plugins/plugin_utils/**/*.py", "plugins/action/*.py").replace(
        source("plugins/plugin_utils/_report/kinds.py"), ""
    )

    assert set(re.findall(r'\b[Ff]inding\(\s*"(\w+)"', code)) <= set(KINDS)
    assert [kind for kind in KINDS if f'"{kind}"' not in code] == []


def facts(options):
    keys = ("type", "elements", "default", "aliases", "required")
    return {key: [sorted(spec.get("choices", ())), *map(spec.get, keys)] for key, spec in options.items()}


@pytest.mark.parametrize("name", ["hosts_block", *reference.OTHER_MODULES])
def test_a_modules_page_has_its_real_options(name):
    module = importlib.import_module(f"{reference.PLUGINS}.modules.{name}")
    with mock.patch.object(module.AnsibleModule, "__init__", side_effect=SystemExit) as spy, pytest.raises(SystemExit):
        module.main()
    real = spy.call_args.kwargs.get("argument_spec") or spy.call_args.args[0]
    real.pop("validate", None)  # Described by Ansible's own fragment.

    page = reference.module_page(name)
    for fragment in page["extends_documentation_fragment"]:
        if fragment.startswith(SHARED):
            page["options"] |= yaml.safe_load(getattr(ModuleDocFragment, fragment.removeprefix(SHARED).upper()))[
                "options"
            ]

    assert facts(page["options"]) == facts(real)


@pytest.mark.parametrize("name", sorted(path.stem for path in REPO.glob("plugins/action/*.py")))
def test_an_actions_page_has_its_real_options(name):
    real = importlib.import_module(f"{reference.PLUGINS}.action.{name}").ActionModule.ARGUMENTS

    assert facts(reference.module_page(name).get("options", {})) == facts(real)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_names_only_variables_files_and_headings_that_exist(page):
    text = page.read_text()

    assert set(re.findall(VARIABLE, text)) - NOT_VARIABLES <= set(OPTIONS)
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", text):
        target = page.parent / (path or page.name)
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
        assert target.exists()
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
