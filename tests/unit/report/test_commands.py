"""A printed command repeats only what is known to be harmless."""

import shlex

import pytest
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.commands import Invocation, fill


def printed(**given):
    commands = Invocation(given, True, "scale.yml", {}).commands("audit", (), {"etchosts_domain"})
    return shlex.split(fill("<scale>", commands, []))[1:-1]


def test_a_printed_command_keeps_words_whole():
    extra = ("@v.yml", "etchosts_domain='<ansible>; rm x'")
    words = printed(inventory=("/my inventory",), become=True, subset="w1", extra_vars=extra)
    assert words == ["-i", "/my inventory", "-e", extra[0], "-e", extra[1], "-b"]


@pytest.mark.parametrize(
    ("value", "kept"),
    [
        ("db_pin=1234", False),
        ("ansible_become_pass=hunter2", False),
        ('{"join_token": "hunter2"}', False),
        ("etchosts_domain=k.test db_pin=1234", False),
        ("{db_pin: 1234}", False),
        ("etchosts_domain=k.test ansible_user=ops", True),
        ('{"etchosts_domain": "k.test"}', True),
    ],
)
def test_extra_variables(value, kept):
    assert printed(extra_vars=(value,)) == ["-e", value if kept else "@(as before)"]


@pytest.mark.parametrize(
    ("value", "kept"),
    [
        ("-o ProxyCommand='sshpass -p hunter2 ssh -W %h:%p jump'", False),
        ("-J ops:hunter2@jump", False),
        ("-o SetEnv=PIN=1234", False),
        ("-J ops@jump:22 -o StrictHostKeyChecking=no", True),
    ],
)
def test_ssh_options(value, kept):
    assert printed(ssh_common_args=value) == ["--ssh-common-args", value if kept else "(as before)"]
