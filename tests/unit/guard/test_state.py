"""What a run stores for the guard."""

import errno
import subprocess
import sys
import zipfile

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard.state import STATE
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.hold import Hold
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.table import Wants
from ansible_collections.kubehosts.cluster.plugins.module_utils._safefile import transaction, writer
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._ansible import node_code
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.settings import node_options
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.values import Variables

MORE = "10.0.0.1 cp1\n10.0.0.2 w1\n10.0.0.3 w2\n10.0.0.4 w3\n"


def test_the_state_has_the_final_lines_and_is_there_before_the_file_changes(node, monkeypatch):
    node.run()
    real, seen = writer.replace, []
    monkeypatch.setattr(
        writer, "replace", lambda *args: seen.append(node.store.states().blocks[STATE].lines) or real(*args)
    )

    node.run("10.0.0.1 cp1\n10.0.0.2 w1\n", hold=Hold(["w2"]), wants=Wants(extra="10.0.0.4 w3\n"))

    assert [sorted(lines.splitlines()) for lines in seen] == [MORE.splitlines()]


def test_a_file_that_is_right_already_gets_a_state_and_a_rerun_changes_nothing(node):
    node.hosts.write_text(node.text() + node.block)

    assert [node.run().result(writes=True).changed for _ in range(2)] == [True, False]
    assert node.store.states().blocks[STATE].lines in node.block


def full_disk(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("how", ["loss guard", "conflict", "full disk", "rival", "check"])
def test_a_refused_failed_or_dry_run_leaves_the_state(node, monkeypatch, how):
    node.run()
    node.hosts.write_text(node.text() + "10.9.9.9 w3\n")
    before = node.store.read(STATE), node.text()
    if how == "full disk":
        monkeypatch.setattr(writer, "write_new", full_disk)
    if how == "rival":
        monkeypatch.setattr(transaction.time, "sleep", lambda _: node.hosts.write_text(before[1]))

    if how == "check":
        assert node.run(MORE, check_mode=True).result(writes=True).changed
    else:
        with pytest.raises(Error):
            node.run(
                "10.0.0.1 cp1\n" if how == "loss guard" else MORE, on_conflict="fail" if how == "conflict" else "warn"
            )

    assert (node.store.read(STATE), node.text()) == before


def test_unset_settings_stay_even_if_the_state_is_damaged(node):
    node.run(follow_nodes=["worker-*"])
    node.run()
    node.start()
    node.stop()
    node.store.write(STATE, b"?")

    node.run()

    assert node.store.states().blocks[STATE].settings.follow_nodes == ("worker-*",)


@pytest.mark.parametrize(
    ("given", "parsed"), [(None, None), ([], []), (False, []), ("Worker-*,gpu-?", ["worker-*", "gpu-?"])]
)
def test_patterns_can_be_unset_none_or_some(given, parsed):
    assert node_options(Variables({"etchosts_follow_nodes": given}), []).desired.follow_nodes == parsed


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("etchosts_guard", "maybe"),
        ("etchosts_follow_nodes", ["worker-(a|b)"]),
        ("etchosts_follow_nodes", True),
        ("etchosts_guard_metrics", "textfile"),
        ("etchosts_guard_metrics", "/a\nExecStartPre=/bin/true"),
        ("etchosts_guard_metrics", "/a %h"),
    ],
)
def test_a_bad_setting_is_named(name, value):
    faults = []
    node_options(Variables({name: value}), faults)

    assert [str(fault).partition(" ")[0] for fault in faults] == [name]


def test_the_program_is_reproducible_and_needs_only_python(tmp_path):
    path = tmp_path / "guard.pyz"
    path.write_bytes(node_code.build_guard())
    assert {(one.date_time, one.compress_type) for one in zipfile.ZipFile(path).infolist()} == {
        ((1980, 1, 1, 0, 0, 0), 0)
    }
    assert zipfile.ZipFile(path).namelist() == sorted(zipfile.ZipFile(path).namelist())

    # This only imports it.
    script = f"import sys; sys.path.insert(0, '{path}'); import kubehosts._guard.daemon.{{}}"
    for module in ("main", "loop", "publishing"):
        subprocess.run([sys.executable, "-I", "-S", "-c", script.format(module)], check=True)
