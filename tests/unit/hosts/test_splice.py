import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.block import make_marker
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.foreign import Foreign
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.loss import loss_limit, refuse_loss
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.splice import BlockSpec, Splice
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.syntax import BOM, entries, mappings, pairs

from tests.support.hosts_files import BASE, BEGIN, END, kubespray_block, marked

MARKER = make_marker("# {mark} ANSIBLE MANAGED BLOCK")
KUBESPRAY = [make_marker("# Ansible inventory hosts {mark}")]
NEW = b"10.0.0.1 n1\n"
OLD = b"10.0.0.9 old\n"
THEIRS = b"10.0.0.7 theirs\n"


def plan(data, body=NEW, **options):
    return Splice(data, BlockSpec(MARKER, lambda _blocks: body.splitlines(), **options))


@pytest.mark.parametrize(
    ("before", "after", "strays"),
    [
        (END + THEIRS + BEGIN, THEIRS + marked(NEW), [1, 3]),
        (BEGIN + THEIRS, THEIRS + marked(NEW), [1]),
        (marked(OLD) + THEIRS + END, marked(NEW) + THEIRS, [5]),
        (marked(OLD) + THEIRS + BEGIN, marked(NEW) + THEIRS, [5]),
        (BEGIN + THEIRS + marked(OLD), THEIRS + marked(NEW), [1]),
        (marked(OLD) + THEIRS + marked(OLD), marked(NEW) + THEIRS, []),
    ],
)
def test_damaged_markers_cost_nobody_a_line(before, after, strays):
    result = plan(before)
    assert (result.data, result.strays) == (after, strays)
    assert result.damage()


def test_block_saved_on_windows_is_found_and_keeps_its_line_ends():
    before = BOM + b"  # BEGIN ANSIBLE MANAGED BLOCK \r\n10.0.0.9 n1\r\n# END ANSIBLE MANAGED BLOCK"
    assert plan(before).data == BOM + marked(NEW).replace(b"\n", b"\r\n")


def test_marker_that_starts_with_ours_is_another_block():
    other = b"# BEGIN ANSIBLE MANAGED BLOCK2\n" + OLD + b"# END ANSIBLE MANAGED BLOCK2\n"
    assert plan(other).data == other + marked(NEW)


@pytest.mark.parametrize("body", [b"10.0.0.1\tn1#  note\n", b"\n10.0.0.1   n1 # note \r\n\n"])
def test_spacing_is_no_change(body):
    assert plan(marked(body), b"10.0.0.1 n1 # note").data == marked(body)


@pytest.mark.parametrize("body", [b" 10.0.0.1 n1\n", b"10.0.0.1" + b" " * 510 + b"n1\n"])
def test_spacing_that_musl_misreads_is_a_change(body):
    assert plan(marked(body)).data == marked(NEW)


def test_end_marker_gets_its_newline_before_someone_appends_to_it():
    assert plan(marked(NEW)[:-1]).data == marked(NEW)


@pytest.mark.parametrize("marker", ["{mark} no comment", "# no mark", "# {mark}\n10.0.0.1 a", "# {mark} {{ x }}"])
def test_unusable_marker_is_refused(marker):
    with pytest.raises(Error, match="The marker"):
        make_marker(marker)


def test_adoption_keeps_names_unless_they_are_provably_stale():
    old = (
        b"10.0.0.1 n1 wiki # by hand\n"
        b"10.0.0.1 docs\n"
        b"10.0.0.2 n2 alias-of-moved\n"
        b"10.0.0.3 gone\n"
        b"# a remark\n"
        b"10.0.0.4 cache\n"
        b"fd00::1 n1\n"
    )
    new = b"10.0.0.1 n1\n10.0.0.22 n2\n10.0.0.3 n3\n"
    result = plan(BASE + kubespray_block(old) + THEIRS, new, adopt=KUBESPRAY)
    kept = b"10.0.0.1 wiki # by hand\n10.0.0.1 docs\n# a remark\n10.0.0.4 cache\nfd00::1 n1\n"
    assert result.data == BASE + marked(new) + kept + THEIRS
    assert pairs(result.dropped) == {("alias-of-moved", "10.0.0.2"), ("gone", "10.0.0.3")}
    assert result.changes() == (
        [("n2", "10.0.0.22"), ("n3", "10.0.0.3")],
        [("alias-of-moved", "10.0.0.2"), ("gone", "10.0.0.3"), ("n2", "10.0.0.2")],
    )


def test_adopting_a_block_that_surrounds_ours():
    assert plan(kubespray_block(THEIRS + marked(OLD)), adopt=KUBESPRAY).data == marked(NEW) + THEIRS


def test_stray_marker_of_ours_does_not_survive_inside_an_adopted_block():
    assert plan(kubespray_block(THEIRS + END), adopt=KUBESPRAY).data == marked(NEW) + THEIRS


@pytest.mark.parametrize(
    "data",
    [
        kubespray_block(b"10.0.0.6 theirs\n") + THEIRS + marked(OLD),
        marked(OLD) + THEIRS + kubespray_block(b"10.0.0.6 theirs\n"),
        kubespray_block(NEW) + THEIRS + kubespray_block(b"10.0.0.6 theirs\n"),
    ],
)
def test_adoption_does_not_change_which_line_is_the_first_for_a_name(data):
    plain = b"".join(line for line in data.splitlines(keepends=True) if b"theirs" in line)
    assert plan(data, adopt=KUBESPRAY).data == marked(NEW) + plain


@pytest.mark.parametrize(
    "data",
    [
        marked(OLD) + b"# BEGIN x\n10.0.0.5 n1\n" + kubespray_block(b"# END x\n"),
        kubespray_block(b"# BEGIN x\n") + b"10.0.0.5 n1\n# END x\n" + marked(OLD),
    ],
)
def test_another_tools_block_stays_whole_when_one_of_its_markers_is_in_an_adopted_block(data):
    once = plan(data, adopt=KUBESPRAY, remove_conflicts=True).data
    assert once == marked(NEW) + b"# BEGIN x\n10.0.0.5 n1\n# END x\n"
    assert plan(once, adopt=KUBESPRAY, remove_conflicts=True).data == once


def test_conflict_is_another_address_of_the_same_family():
    data = b"10.0.0.1 n1\nfd00::1 n1\n10.0.0.10 n10\n10.0.0.5 x N1\n"
    assert [conflict[:3] for conflict in plan(data).conflicts] == [("n1", "10.0.0.5", 4)]


@pytest.mark.parametrize(
    ("line", "rest"),
    [
        (b"10.0.0.5\tn1  other # why\r\n", b"10.0.0.5  other # why\r\n"),
        (b"10.0.0.5 n10 N1\n", b"10.0.0.5 n10\n"),
        (b"10.0.0.5 n1\n", b""),
        (b"10.0.0.5 n1 " + BEGIN, b"# 10.0.0.5 " + BEGIN),
    ],
)
def test_removal_takes_that_name_only(line, rest):
    assert plan(BASE + line, remove_conflicts=True).data == BASE + rest + marked(NEW)


def test_localhost_is_never_removed_from_loopback():
    assert plan(BASE, b"10.0.0.1 localhost", remove_conflicts=True).data.startswith(BASE)


@pytest.mark.parametrize(
    ("shape", "owner"),
    [
        (b"# Begin host entries managed by kops - do not edit\n%b\n# End host entries managed by kops\n", "kops"),
        (b"# START_HOST_ENTRIES_FOR_STACK: x\n%b\n# END_HOST_ENTRIES_FOR_STACK: x\n", "TripleO"),
        (b"## vagrant-hostmanager-start\n%b\n## vagrant-hostmanager-end\n", "vagrant-hostmanager"),
        (b"# front-end BEGIN\n%b\n# front-end END\n", 'the owner of "# front-end BEGIN"'),
        (b"# BEGIN a\n# BEGIN b\n# END b\n%b\n# END a\n", 'the owner of "# BEGIN a"'),
        (b"%b # openshift-generated-node-resolver\n", "OpenShift node-resolver"),
    ],
)
def test_another_tools_lines_are_named_and_never_edited(shape, owner):
    data = shape % b"10.0.0.5 n1"
    result = plan(data + b"10.0.0.6 n1\n", remove_conflicts=True)
    assert [(conflict.owner, conflict.removed) for conflict in result.conflicts] == [(owner, False), (None, True)]
    assert result.data == data + marked(NEW)
    assert Foreign(data).tools() == [owner]


@pytest.mark.parametrize("data", [b"", b"::1 localhost\n", b"# 127.0.0.1 localhost\n", BOM + b"127.0.0.1 localhost"])
def test_lost_localhost_is_restored_where_resolvers_see_it(data):
    result = plan(data, restore_localhost=True)
    assert result.localhost_missing
    assert "127.0.0.1" in mappings(result.data)["localhost"]


def hosts(numbers, network=0):
    return b"".join(b"10.0.%d.%d n%d\n" % (network, number, number) for number in numbers)


def test_loss_guard_names_the_lost_hosts():
    with pytest.raises(
        Error, match=r"6 of the 9 hosts.*n3 \(10.0.0.3 -> removed\), n4 .* n8 \(10.0.0.8 -> removed\)\. .*CONFIRM"
    ) as refusal:
        refuse_loss(entries(hosts(range(9))), entries(hosts(range(3))), "hosts", 34, "CONFIRM")
    assert refusal.value.kind == "loss_guard"


@pytest.mark.parametrize(
    ("before", "after", "released", "refused"),
    [
        (marked(hosts(range(9))), hosts(range(6)), set(), False),
        (marked(hosts(range(9))), hosts(range(5)), set(), True),
        (marked(hosts(range(9))), hosts(range(5)), {"10.0.0.8"}, False),
        (marked(hosts(range(2)) + b"fd00::1 n1\n"), hosts(range(1)), set(), False),
        (marked(hosts(range(3))), hosts(range(3), network=1), set(), True),
        (marked(hosts(range(3)).replace(b" n", b" old.name n")), hosts(range(3)), set(), False),
        (kubespray_block(hosts(range(9))), hosts(range(1)), set(), False),
        (kubespray_block(hosts(range(3))), hosts(range(3), network=1), set(), True),
    ],
)
def test_what_the_loss_guard_counts(before, after, released, refused):
    splice = plan(before, after, adopt=KUBESPRAY)
    try:
        refuse_loss(splice.old_entries(), [*splice.entries, *splice.kept], "hosts", 34, "", released)
    except Error:
        assert refused
    else:
        assert not refused


@pytest.mark.parametrize("value", ["0.5", "101%", "-1%", "half", "nan%", ""])
def test_doubtful_loss_limit_is_refused(value):
    with pytest.raises(Error, match="Give a percentage"):
        loss_limit(value, "max_loss")
