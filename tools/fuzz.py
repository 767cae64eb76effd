"""Coverage-guided fuzzing of the parser and the splice: make fuzz."""

from __future__ import annotations

import sys

import atheris

with atheris.instrument_imports():
    from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.block import make_marker
    from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.splice import BlockSpec, Splice
    from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.syntax import BOM, mappings

OURS, OTHER = make_marker("# {mark} ours"), make_marker("# {mark} other")
LINES = [b"10.0.0.1 a b", b"fd00::1 a"]
# Single bytes stand for the words that random bytes would hardly ever spell.
WORDS = dict(enumerate([*OURS, *OTHER, *LINES, BOM, b"10.0.0.2 ", b"127.0.0.1 ", b"localhost", b"\r\n"], 0xF0))


def check(raw: bytes) -> None:
    data = b"".join(WORDS.get(byte, bytes([byte])) for byte in raw)
    everything = BlockSpec(OURS, lambda _: LINES, [OTHER], remove_conflicts=True, restore_localhost=True)
    once = Splice(data, everything).data
    if Splice(once, everything).data != once:
        raise AssertionError(f"A second run changes {once!r}")
    if not {"10.0.0.1", "fd00::1"} <= mappings(once).get("a", frozenset()):
        raise AssertionError(f"Our name does not resolve in {once!r}")
    if b"ours" not in data.replace(BOM, b""):
        added = Splice(data, BlockSpec(OURS, lambda _: LINES)).data
        if Splice(added, BlockSpec(OURS, lambda _: [])).data not in (data, data + b"\n", data + b"\r\n"):
            raise AssertionError(f"Adding and removing a block changes {data!r}")


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
