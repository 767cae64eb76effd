"""Hosts files and module calls that the tests of the node-side code share."""

import json

from ansible_collections.kubehosts.cluster.plugins.module_utils._base.records import packed, unpack
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._ansible.node_code import Program, sources_of

from tools import run_module

BASE = b"127.0.0.1 localhost\n192.0.2.80 wiki # theirs\n"
BEGIN = b"# BEGIN ANSIBLE MANAGED BLOCK\n"
END = b"# END ANSIBLE MANAGED BLOCK\n"


def marked(body):
    return BEGIN + body + END


def role_block(body):
    return b"# BEGIN kubehosts cluster nodes\n" + body + b"# END kubehosts cluster nodes\n"


def kubespray_block(body):
    return b"# Ansible inventory hosts BEGIN\n" + body + b"# Ansible inventory hosts END\n"


def put(path, content=BASE):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    path.chmod(0o644)
    return path


def litter(path):
    """Return what lies beside the file, apart from its lock."""
    return sorted({entry.name for entry in path.parent.iterdir()} - {path.name, f".{path.name}.lock"})


def _arguments(path, check=False, diff=False, **options):
    return {"path": str(path), "_ansible_check_mode": check, "_ansible_diff": diff, **options}


def start_hosts_block(path, wrapper=(), **options):
    return run_module.start("hosts_block", _arguments(path, **options), wrapper)


def hosts_block(path, wrapper=(), **options):
    return run_module.finish(start_hosts_block(path, wrapper, **options))


def etchosts_node(path, table, wrapper=(), stage="write", check=False, diff=False, **desired):
    """Return what the module says of the file, or its failure. Other options are fields of Desired."""
    request = packed({"path": str(path), "table": {"hosts": table}, "stages": [stage], **desired})
    arguments = {"program": Program.VISIT, "request": [request], "code": packed(sources_of(Program.VISIT))}
    result = run_module.run(
        "etchosts_node", {"_ansible_check_mode": check, "_ansible_diff": diff, **arguments}, wrapper
    )
    return {**result, **result["node"]["file"]} if "node" in result else result


def unpacked(text):
    return json.loads(unpack(text))


def kinds(result):
    return sorted(finding["kind"] for finding in result["findings"])


def the_finding(result, kind):
    (found,) = [finding for finding in result["findings"] if finding["kind"] == kind]
    return found
