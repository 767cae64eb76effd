import base64
import json

import pytest
import yaml
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.yaml import parse_yaml
from ansible_collections.kubehosts.cluster.plugins.module_utils._kubeapi import kubeconfig
from hypothesis import given, settings
from hypothesis import strategies as st

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)

words = st.text("abXY09-_./:@=+#' ", min_size=1, max_size=30).map(lambda text: f"w{text}".strip())
keys = st.text("ab-.", max_size=8).map(lambda text: f"k{text}")
documents = st.recursive(
    words,
    lambda inner: st.lists(inner, min_size=1, max_size=3) | st.dictionaries(keys, inner, min_size=1),
    max_leaves=12,
).map(lambda value: {"top": value})


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def config(**user):
    return {
        "current-context": "b@b",
        "contexts": [{"name": f"{name}@{name}", "context": {"cluster": name, "user": name}} for name in "ab"],
        "clusters": [{"name": name, "cluster": {"certificate-authority-data": encoded(f"CA {name}")}} for name in "ab"],
        "users": [{"name": "a", "user": {"token": "wrong"}}, {"name": "b", "user": user}],
        "preferences": {},
    }


@quick
@given(documents, st.sampled_from([2, 4]))
def test_it_reads_what_a_yaml_library_writes(document, indent):
    assert parse_yaml(yaml.safe_dump(document, indent=indent, width=1000)) == document


@quick
@given(st.data())
def test_a_damaged_file_gives_an_error_that_quotes_nothing(data):
    text = yaml.safe_dump(config(token="SECRET"))
    start = data.draw(st.integers(0, len(text)))
    damaged = (
        text[:start] + data.draw(st.text(" \n:-\"'#{[|\0é", max_size=4)) + text[start + data.draw(st.integers(0, 9)) :]
    )

    try:
        assert kubeconfig.credentials(damaged, "/nonexistent").ca
    except Error as error:
        assert "SECRET" not in str(error)


@pytest.mark.parametrize("dump", [yaml.safe_dump, json.dumps])
def test_the_current_context_is_used(dump):
    user = {"client-certificate-data": encoded("certificate"), "client-key-data": encoded("SECRET")}

    found = kubeconfig.credentials(dump(config(**user)), "/")

    assert (found.ca, found.certificate, found.key, found.token) == (b"CA b", b"certificate", b"SECRET", "")
    assert "SECRET" not in repr(found)


def test_a_file_written_by_hand_with_paths_from_its_folder(tmp_path):
    (tmp_path / "ca.pem").write_text("CA")
    (tmp_path / "token").write_text("abc\n")
    (tmp_path / "config").write_text(
        "---\r\n# by hand\r\nclusters:\r\n  - name: local  # the only one\r\n    cluster:\r\n"
        '      certificate-authority: "ca.pem"\r\n'
        "users:\r\n  -\r\n    user:\r\n      tokenFile: >-\r\n        token\r\n"
    )

    found = kubeconfig.load(str(tmp_path / "config"))

    assert (found.ca, found.token) == (b"CA", "abc")


def test_a_file_that_skips_verification_is_refused():
    text = "clusters:\n- cluster:\n    insecure-skip-tls-verify: true\n"

    with pytest.raises(Error, match="no certificate authority"):
        kubeconfig.credentials(text, "/")


def test_a_token_that_would_break_its_header_is_refused_unquoted():
    with pytest.raises(Error, match=r"^its token is malformed$"):
        kubeconfig.credentials(json.dumps(config(token="SECRET\nmore")), "/")
