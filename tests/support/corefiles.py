"""Corefiles for tests, by hand and generated. CoreDNS starts on each generated one that has no second `hosts`."""

from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.syntax import Entry
from hypothesis import strategies as st

WANTED = [Entry("192.0.2.1", ("n1.k.test", "n1")), Entry("192.0.2.2", ("n2",)), Entry("fd00::2", ("n2",))]


def without_comments(text):
    """Return the text as after `kubeadm upgrade` has migrated it."""
    return text.replace(" # kubehosts", "")


def as_release_1_1_wrote(*lines):
    entries = (f"   {line} # kubehosts" for line in lines)
    return block("hosts /etc/coredns/kubehosts.none {", *entries, "   ttl 30", "   fallthrough", "}")


def block(*lines):
    return ".:53 {\n" + "".join(f"    {line}\n" for line in ("errors", "reload", *lines)) + "}\n"


def theirs(*lines, head="hosts"):
    return block(f"{head} {{", *(f"  {line}" for line in (*lines, "fallthrough")), "}")


_DIRECTIVES = [
    "errors",
    "",
    "# hosts {",
    'log . "{remote} # }\n \\"hosts\\" {"',
    "cache 30 {\n\tsuccess 100 # }\n}",
    "loadbalance { }",
    "import common",
    "rewrite name a.test b.test",
    "hosts {\n  192.0.2.80 wiki # theirs\n  192.0.2.2 n2\n\n  fallthrough\n  ttl 5\n}",
    'hosts "no such file" . {\n192.0.2.9 n1\nfallthrough\n}',
]
_OTHERS = ["# comment }\n", "\n", "corp.test:53,\n  k.test {\n hosts {\n  192.0.2.81 git.corp.test\n }\n}\n"]


@st.composite
def _corefile(draw):
    lines = draw(st.permutations(["reload", *draw(st.lists(st.sampled_from(_DIRECTIVES), unique=True, max_size=5))]))
    indent, head = (
        draw(st.sampled_from(["", "  ", "\t"])),
        draw(st.sampled_from([".:53 {", ". { # main", "dns://.\n{"])),
    )
    root = f"{head}\n" + "".join(f"{indent}{line}\n" for line in lines) + "}\n"
    parts = draw(st.permutations([root, *draw(st.lists(st.sampled_from(_OTHERS), unique=True))]))
    text = draw(st.sampled_from(["", "\ufeff"])) + "(common) {\n any\n}\n" + "".join(parts)
    return text.removesuffix(draw(st.sampled_from(["", "\n"]))).replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


COREFILES = _corefile()
