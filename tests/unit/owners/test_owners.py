"""The role's node logic against scratch trees that stand for a node's root."""

import json
import os

import pytest
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.errors import Error
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.records import to_wire
from ansible_collections.kubehosts.cluster.plugins.module_utils._base.yaml import lookup
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.hold import Hold
from ansible_collections.kubehosts.cluster.plugins.module_utils._hosts.table import Table
from ansible_collections.kubehosts.cluster.plugins.module_utils._nodefile.hosts_file import HostsFile
from ansible_collections.kubehosts.cluster.plugins.module_utils._nodefile.records import Desired
from ansible_collections.kubehosts.cluster.plugins.module_utils._owners.cloudinit import CloudInit
from ansible_collections.kubehosts.cluster.plugins.module_utils._safefile import transaction

from tests.support.hosts_files import BASE, kinds, kubespray_block, put, role_block, the_finding

TABLE = b"10.0.0.1 n1\n10.0.0.2 n2\n"
TEMPLATE = b"## template:jinja\n127.0.1.1 {{fqdn}} {{hostname}}\n127.0.0.1 localhost\n"
ON, OFF = "manage_etc_hosts: true\n", "manage_etc_hosts: false\n"
USER_DATA = "var/lib/cloud/instance/cloud-config.txt"
COMBINED = "run/cloud-init/combined-cloud-config.json"
MACHINE_CONFIG = "etc/machine-config-daemon/currentconfig"


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(transaction, "SETTLE_SECONDS", 0)
    put(tmp_path / "etc/hosts")
    put(tmp_path / "etc/nsswitch.conf", "hosts: files dns\n")
    return tmp_path


@pytest.fixture
def template(root):
    put(root / "etc/cloud/cloud.cfg", "system_info:\n   # which\n   distro: ubuntu\n   paths:\n      cloud_dir: /x\n")
    put(root / USER_DATA, "#cloud-config\npassword: hunter2\n" + ON)
    put(root / "etc/cloud/templates/hosts.redhat.tmpl", TEMPLATE)
    return put(root / "etc/cloud/templates/hosts.debian.tmpl", TEMPLATE)


def run(root, table=TABLE, check=False, audit=False, **options):
    desired = Desired(str(root / "etc/hosts"), table=Table(table.decode()), system=True)._replace(**options)
    file = HostsFile(desired, check, audit, str(root))
    file.update()
    return {**to_wire(file.result()), "diff": file.diffs()}


def audit(root):
    # An audit asks this machine's resolver about the names on disk. It knows this one without a query.
    return run(root, b"127.0.0.1 localhost\n", audit=True, on_conflict="fail")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("manage_etc_hosts: True # why\r\n", "True"),
        ('\ufeff"manage_etc_hosts" : "template"\n', "template"),
        ("---\n  a: 1\n  manage_etc_hosts:\n    yes\n...\n", "yes"),
        (ON + OFF, "false"),
        ("manage_etc_hosts:\nother: true\n", ""),
        ("# " + ON, None),
        ("write_files:\n- content: |\n    " + ON, None),
    ],
)
def test_setting_is_read_as_yaml_would(text, value):
    assert lookup(text, ["manage_etc_hosts"]) == value


def test_a_key_under_a_scalar_is_not_set_and_one_in_a_flow_mapping_is_in_doubt():
    assert lookup("a: x\nline: y\n", ["a", "line"]) is None
    with pytest.raises(ValueError, match="not a block mapping"):
        lookup("a: {x: 1,\n  line: y}\n", ["a", "line"])


@pytest.mark.parametrize(
    ("files", "rewrites"),
    [
        ({}, False),
        ({"etc/cloud/cloud.cfg": "manage_etc_hosts: localhost\n"}, False),
        ({"etc/cloud/cloud.cfg": OFF, "etc/cloud/cloud.cfg.d/10.cfg": "manage_etc_hosts: 1\n"}, True),
        ({"etc/cloud/cloud.cfg.d/10.cfg": ON, "etc/cloud/cloud.cfg.d/90.cfg": OFF}, False),
        ({"etc/cloud/cloud.cfg.d/90.cfg.bak": ON}, False),
        ({USER_DATA: ON, "etc/cloud/cloud.cfg.d/99.cfg": OFF}, True),
        ({USER_DATA: OFF, "var/lib/cloud/instance/vendor2-cloud-config.txt": ON}, False),
        ({f"var/lib/cloud/instance/{k}-cloud-config.txt": v for k, v in [("vendor", OFF), ("vendor2", ON)]}, True),
        ({"etc/cloud/cloud.cfg": OFF, COMBINED: '{"manage_etc_hosts": true}'}, True),
        ({"etc/cloud/cloud.cfg": ON, COMBINED: '{"manage_etc_hosts": false}'}, False),
        ({COMBINED: '{"manage_etc_hosts": false}', "etc/cloud/cloud.cfg": ON}, True),
        ({USER_DATA: ON, "etc/cloud/cloud-init.disabled": ""}, False),
        ({USER_DATA: ON, "proc/cmdline": "ro cloud-init=disabled\n"}, False),
    ],
)
def test_cloud_inits_precedence(tmp_path, files, rewrites):
    for age, (name, text) in enumerate(files.items()):
        os.utime(put(tmp_path / name, text), (age, age))
    assert CloudInit(str(tmp_path)).rewrites_hosts() is rewrites


@pytest.mark.parametrize(("distro", "family"), [("rocky", "redhat"), ("sles", "suse"), ("photon", "photon")])
def test_active_template_goes_by_the_distribution(root, template, distro, family):
    put(root / "etc/cloud/cloud.cfg.d/9.cfg", f"system_info:\n  distro: {distro}\n")
    expected = put(template.with_name(f"hosts.{family}.tmpl"), TEMPLATE)
    assert CloudInit(str(root)).active_template() == str(expected)


def test_template_follows_the_file_until_uninstall_gives_both_back(root, template):
    assert kinds(run(root)) == ["template_updated"]
    assert template.read_bytes() == TEMPLATE + role_block(TABLE)
    assert template.with_name("hosts.redhat.tmpl").read_bytes() == TEMPLATE
    assert not run(root)["changed"]

    put(root / "etc/cloud/cloud-init.disabled", "")
    assert kinds(run(root, b"", present=False)) == ["template_updated"]
    assert (template.read_bytes(), (root / "etc/hosts").read_bytes()) == (TEMPLATE, BASE)


def test_old_block_pasted_into_the_template_is_taken_over(root, template):
    put(template, TEMPLATE + kubespray_block(b"10.0.0.9 n1\n10.0.0.8 cache\n"))
    run(root)
    assert template.read_bytes() == TEMPLATE + role_block(TABLE) + b"10.0.0.8 cache\n"


def test_entry_that_only_the_template_still_has_is_kept_there(root, template):
    put(template, TEMPLATE + role_block(TABLE))
    run(root, b"10.0.0.1 n1\n", hold=Hold(["n2"]))
    assert template.read_bytes() == TEMPLATE + role_block(TABLE)


@pytest.mark.parametrize("options", [{"cloud_init": "warn"}, {"marker": "# {mark} $cluster"}])
def test_block_that_will_be_wiped_is_reported(root, template, options):
    assert kinds(run(root, **options)) == ["not_persistent"]
    assert template.read_bytes() == TEMPLATE


def test_missing_template_is_reported(root, template):
    template.unlink()
    assert "not found" in the_finding(run(root), "not_persistent")["detail"]


def test_check_mode_and_audit_leave_the_template_alone(root, template):
    assert kinds(run(root, check=True)) == ["template_updated"]
    assert kinds(audit(root)) == ["not_persistent"]
    assert template.read_bytes() == TEMPLATE


def test_refusal_comes_before_the_template_is_written(root, template):
    put(root / "etc/hosts", BASE + b"10.9.9.9 n1\n")
    with pytest.raises(Error, match="line 3"):
        run(root, on_conflict="fail")
    assert template.read_bytes() == TEMPLATE


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (USER_DATA, "manage_etc_hosts: *hunter2\n"),
        (COMBINED, '{"manage_etc_hosts": hunter2'),
        (MACHINE_CONFIG, '{"hunter2'),
        (MACHINE_CONFIG, '{"spec": {"config": {"storage": {"files": ["hunter2"]}}}}'),
    ],
)
def test_unreadable_config_is_a_warning_that_quotes_none_of_it(root, template, name, text):
    put(root / name, text)
    result = run(root)
    assert name in the_finding(result, "owner_config_unreadable")["detail"]
    assert "hunter2" not in json.dumps(result)


def machine_config(path):
    files = [{"path": path, "contents": {"source": "hunter2"}}]
    return json.dumps({"metadata": {"name": "rendered-master-1a"}, "spec": {"config": {"storage": {"files": files}}}})


@pytest.mark.parametrize("source", [MACHINE_CONFIG, "etc/mcd-currentconfig.json"])
def test_file_of_the_machine_config_daemon_is_written_only_on_override(root, source):
    put(root / MACHINE_CONFIG, "")
    put(root / source, machine_config("/etc/hosts"))
    with pytest.raises(Error, match=r"rendered-master-1a.*etchosts_override_machine_config") as refusal:
        run(root)
    assert refusal.value.kind == "machine_config_owned"
    assert "hunter2" not in str(refusal.value)
    assert kinds(audit(root)) == ["machine_config_owned"]
    assert (root / "etc/hosts").read_bytes() == BASE
    assert run(root, override_machine_config=True)["changed"]


def test_machine_config_without_the_file_is_no_obstacle(root):
    put(root / MACHINE_CONFIG, machine_config("/etc/hosts.allow"))
    assert kinds(run(root)) == []


@pytest.mark.parametrize(
    ("name", "text", "owner"),
    [
        ("etc/hosts", b"# This file is managed by Chef, using the hostsfile cookbook.\n" + BASE, "Chef"),
        ("etc/hosts", b"# HEADER: by puppet.  Beware.\n" + BASE, "Puppet"),
        ("etc/hosts", b"# This file was automatically generated by WSL.\n" + BASE, "WSL"),
        ("proc/self/mountinfo", b"9 1 8:1 /c/hosts /etc/hosts rw - ext4 /dev/sda rw\n", "container runtime"),
    ],
)
def test_owner_that_may_undo_the_block_is_named(root, name, text, owner):
    put(root / name, text)
    assert owner in the_finding(run(root), "foreign_owner")["detail"]


def test_link_into_the_nix_store_is_named(root):
    (root / "etc/hosts").unlink()
    (root / "etc/hosts").symlink_to(put(root / "nix/store/abc-hosts"))
    assert "NixOS" in the_finding(run(root, check=True), "foreign_owner")["detail"]


def test_other_blocks_are_named_but_not_ours(root):
    put(root / "etc/hosts", BASE + role_block(TABLE) + b"10.96.0.4 registry # openshift-generated-node-resolver\n")
    assert the_finding(run(root), "foreign_block")["detail"].startswith("OpenShift node-resolver")


def test_host_name_must_be_among_the_nodes_names(root):
    assert kinds(run(root, own_names=["not-this-machine"])) == ["hostname_mismatch"]
    assert kinds(run(root, own_names=["n1", os.uname().nodename.lower()])) == []


def test_scratch_file_has_no_owners(root, template):
    put(root / MACHINE_CONFIG, machine_config("/etc/hosts"))
    assert kinds(run(root, system=False, own_names=["not-this-machine"])) == []
    assert template.read_bytes() == TEMPLATE


@pytest.mark.parametrize(("distro", "family"), [("cos", "gentoo"), ("openEuler", "redhat"), ("openeuler", "redhat")])
def test_the_template_is_found_for_each_spelling_of_a_distribution(root, template, distro, family):
    put(root / "etc/cloud/templates/hosts.gentoo.tmpl", TEMPLATE)
    put(root / "etc/cloud/cloud.cfg", f"system_info:\n  distro: {distro}\n")
    assert kinds(run(root)) == ["template_updated"]
    assert (root / f"etc/cloud/templates/hosts.{family}.tmpl").read_bytes() == TEMPLATE + role_block(TABLE)
