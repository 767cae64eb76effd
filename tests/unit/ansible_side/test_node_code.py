"""The code that nodes are sent."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._ansible import node_code

SOURCES = Path(node_code.__file__).parents[2] / "module_utils"


def statements(source):
    """Return the syntax tree with its line numbers, less the docstrings."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef)) and ast.get_docstring(node) is not None:
            node.body[0] = ast.Pass()
    return ast.dump(tree), [getattr(node, "lineno", 0) for node in ast.walk(tree)]


def test_leaving_out_the_prose_changes_no_statement_and_no_line_number():
    for path in SOURCES.rglob("*.py"):
        source = path.read_text()
        assert statements(node_code.without_prose(source)) == statements(source), path


def test_comments_and_docstrings_go_and_strings_stay():
    source = '# it\'s\n"""One\n"two"."""\ndef f():\n    """Three."""\n    return "# \\"", \'#\'  # four\n'
    assert node_code.without_prose(source) == '\n""\n\ndef f():\n    ""\n    return "# \\"", \'#\'  \n'


@pytest.fixture
def visit_modules(tmp_path):
    """The modules that a node loads before it knows what its visit needs."""
    for path, text in node_code.sources_of(node_code.Program.VISIT).items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    script = "import json, sys, kubehosts._visit.visit; print(json.dumps(list(sys.modules)))"
    return set(json.loads(subprocess.check_output([sys.executable, "-S", "-c", script], cwd=tmp_path)))


def test_a_visit_starts_without_the_code_for_a_guard_for_cloud_init_or_for_a_write(visit_modules):
    unneeded = {"kubehosts._guard.state", "kubehosts._owners.template", "kubehosts._safefile.transaction"}
    assert visit_modules.isdisjoint({*unneeded, "subprocess", "hashlib", "ctypes"})
