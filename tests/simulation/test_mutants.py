"""Break the product in at least one way for each promise. The search has to notice each by itself."""

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._guard import applying
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts import followed
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.claims import compile_patterns
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._decision import decide, moves
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report import finishing, grading, report

from tests.simulation.promises import BrokenPromiseError
from tests.simulation.test_promises import search


def never_refuse_a_move(patch):
    patch(moves.MoveJudge, "refusal", lambda *_: None)


def remove_names_while_the_api_is_down(patch):
    def let_everything_go(_draft, observed, _evidence, table):
        return table, "".join(source.text for source in observed.sources), []

    patch(decide, "while_blind", let_everything_go)


def pass_when_no_apiserver_answers(patch):
    patch(grading, "_about_the_api", lambda _run: ())


def never_look_again(patch):
    patch(finishing, "due_a_second_look", lambda _run: [])


def leave_removals_out_of_the_summary(patch):
    real = report.changes.classify
    patch(report.changes, "classify", lambda nodes, added, _removed: real(nodes, added, []))


def have_guards_ignore_the_stored_table(patch):
    patch(applying, "_with_stored_table", lambda block, *_: applying.Reconciled(block))


def follow_nodes_of_any_name(patch):
    patch(followed, "compile_patterns", lambda _patterns, option: compile_patterns(["*"], option))


@pytest.mark.parametrize(
    ("promise", "mutate"),
    [
        (1, never_refuse_a_move),
        (2, remove_names_while_the_api_is_down),
        (3, pass_when_no_apiserver_answers),
        (3, never_look_again),
        (4, leave_removals_out_of_the_summary),
        (5, have_guards_ignore_the_stored_table),
        (6, follow_nodes_of_any_name),
    ],
)
def test_the_search_notices(monkeypatch, promise, mutate):
    mutate(monkeypatch.setattr)

    with pytest.raises(BrokenPromiseError) as broken:
        search(histories=300, seed=1, shrinks=False)

    assert broken.value.number == promise
