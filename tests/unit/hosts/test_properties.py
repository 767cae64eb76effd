"""Seeded property tests of the parser, the splice and the reader of cloud-init's configuration."""

import contextlib
import ipaddress
import json

import yaml
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.yaml import lookup
from ansible_collections.kubehosts.cluster.plugins.module_utils._blocktask.options import block_lines
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts import syntax
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.block import find_blocks, make_marker
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.splice import BlockSpec, Splice
from ansible_collections.kubehosts.cluster.plugins.module_utils._safefile.fallback import is_torn
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)

OURS, OTHER = make_marker("# {mark} ours"), make_marker("# {mark} other")
NAMES = ["a", "b", "c", "d", "localhost"]
entry = st.builds(
    lambda address, names: " ".join([address, *names]).encode(),
    st.sampled_from(["10.0.0.1", "10.0.0.2", "127.0.0.1", "fd00::1"]),
    st.lists(st.sampled_from(NAMES), min_size=1, max_size=3),
)
noise = st.binary(max_size=12).map(lambda data: data.replace(b"\n", b""))
body = st.lists(entry, min_size=1, max_size=3)


def files(*line_kinds):
    line = st.tuples(
        st.sampled_from([b"", b"", b" ", syntax.BOM]), st.one_of(*line_kinds), st.sampled_from([b"\n", b"\r\n", b" \n"])
    )
    return st.builds(
        lambda lines, cut: b"".join(map(b"".join, lines))[: -1 if cut else None],
        st.lists(line, max_size=12),
        st.booleans(),
    )


damaged = files(entry, noise, st.sampled_from(OURS), st.sampled_from(OTHER))


def plan(data, lines, **options):
    return Splice(data, BlockSpec(OURS, lambda _blocks: lines, **options))


def lines_outside(data):
    """Say which lines are not ours, line by line and without the code under test."""
    outside, pending = [], None
    for line in data.replace(syntax.BOM, b"").split(b"\n"):
        bare = line.strip()
        if bare == OURS.begin:
            outside += pending or []
            pending = []
        elif bare == OURS.end:
            pending = None
        else:
            (outside if pending is None else pending).append(line.rstrip(b"\r"))
    return [line for line in outside + (pending or []) if line]


@seeded
@given(files(entry, noise, st.sampled_from(OTHER)), body)
def test_adding_and_removing_a_block_gives_the_bytes_back(data, lines):
    assert plan(plan(data, lines).data, []).data in (data, data + b"\n", data + b"\r\n")


@seeded
@given(damaged, body)
def test_lines_outside_our_blocks_stay_in_order(data, lines):
    assert lines_outside(plan(data, lines).data) == lines_outside(data)


@seeded
@given(damaged, body, st.booleans(), st.booleans(), st.booleans())
def test_one_run_leaves_one_sound_block_and_a_second_changes_nothing(data, lines, adopt, remove, extras):
    options = {"adopt": [OTHER] * adopt, "remove_conflicts": remove}
    options |= dict.fromkeys(["restore_localhost", "prepend_newline", "append_newline"], extras)
    once = plan(data, lines, **options).data
    blocks, strays = find_blocks(once, OURS)
    assert (len(blocks), strays) == (1, [])
    assert syntax.pairs(syntax.entries(once)) >= syntax.pairs(syntax.entries(b"\n".join(lines)))
    assert plan(once, lines, **options).data == once


@seeded
@given(damaged, body)
def test_adoption_reports_every_name_that_it_drops(data, lines):
    result = plan(data, lines, adopt=[OTHER])
    own = {name for block in find_blocks(data, OURS)[0] for name in syntax.mappings(block.body)}
    dropped = {name for name, _address in syntax.pairs(result.dropped)}
    # A line that comes to stand first in a file with a BOM is kept, though resolvers skip it.
    after = syntax.mappings(result.data.removeprefix(syntax.BOM))
    assert syntax.mappings(data).keys() - after.keys() <= own | dropped


@seeded
@given(damaged, st.sets(st.sampled_from(NAMES)))
def test_search_agrees_with_the_full_parse(data, names):
    found = syntax.addresses_by_name(line.entry for line in syntax.lines_naming(data, names))
    assert {name: found.get(name) for name in names} == {name: syntax.mappings(data).get(name) for name in names}


@seeded
@given(st.ip_addresses())
def test_addresses_keep_their_value(address):
    if not getattr(address, "ipv4_mapped", None):
        assert ipaddress.ip_address(syntax.normal_address(address.exploded)) == address


@seeded
@given(
    st.lists(
        st.sampled_from(["10.0.0.1 a", " ", "\n", "\r", "#", "# END ours", "b", "\xe9" * 300]) | st.text(max_size=2)
    )
)
def test_accepted_text_is_short_lines_that_cannot_leave_the_block(parts):
    with contextlib.suppress(Error):
        lines = block_lines("".join(parts), [OURS], "utf-8")
        assert all(len(line) <= 510 and len(line.decode().splitlines()) <= 1 for line in lines)
        assert plan(plan(b"x\n", lines).data, []).data == b"x\n"


@seeded
@given(st.binary(max_size=20), st.binary(max_size=20), st.integers(0, 20) | st.sampled_from([512, 4096]))
def test_every_cut_short_overwrite_is_recognised(old, new, cut):
    written = new.ljust(cut, b"\n")[:cut]
    content = written + old[len(written) :]
    assert is_torn(content, old, new) == (content not in (old, new))
    assert not is_torn(old.ljust(len(new)) + b"10.0.0.1 theirs\n", old, new)


keys = st.sampled_from(["manage_etc_hosts", "system_info", "distro", "write_files"])
scalars = st.sampled_from([True, False, 1, "true", "template", "localhost", "debian", "x\nmanage_etc_hosts: true\n"])
configs = st.dictionaries(
    keys, st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=4)
)


@seeded
@given(
    configs,
    st.sampled_from([yaml.safe_dump, json.dumps]),
    st.sampled_from([["manage_etc_hosts"], ["system_info", "distro"]]),
)
def test_config_reader_agrees_with_yaml_or_says_that_it_cannot(config, dump, path):
    expected = config
    for key in path:
        expected = expected.get(key) if isinstance(expected, dict) else None
    try:
        found = lookup("#cloud-config\n" + dump(config), path)
    except ValueError:
        assert expected is None or isinstance(expected, (list, dict)) or "\n" in expected
    else:
        if isinstance(expected, (list, dict)):
            assert found == ""
        elif "\n" not in str(expected):
            assert found == (None if expected is None else str(expected).lower())
