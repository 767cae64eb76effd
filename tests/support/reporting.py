"""Runs made of records, without Ansible."""

import json

from ansible_collections.kubehosts.cluster.plugins.module_utils._base.records import packed, to_wire
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.detect import NodeKind
from ansible_collections.kubehosts.cluster.plugins.module_utils._nodefile.records import FileResult
from ansible_collections.kubehosts.cluster.plugins.module_utils._visit.records import NodeResult
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.report import make_report
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.run import Log, Run, TaskResult
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.plan import Playbook, Scope

from tests.support.planning import plan

WORKER, CONTROL_PLANE = NodeKind("kubeadm", "none", True), NodeKind("kubeadm", "running", True)


def hosts(size):
    return {f"n{i}": {"ip": f"10.0.{i // 250}.{i % 250}"} for i in range(size)}


def changes(added=(), removed=()):
    return packed({"added": added, "removed": removed})


def visited(kind=WORKER, stages=("write", "verify"), **file):
    return TaskResult(stages, visit=NodeResult(kind, FileResult(**file)))


def run(inventory, results, groups=None, playbook="scale", **options):
    """`results` has a list for each host of the play. They go through the JSON that the run's folder holds."""
    groups = {"k8s_cluster": list(inventory)} if groups is None else groups
    stored = json.loads(json.dumps(to_wire(results)))
    logs = {host: Log([TaskResult.from_wire(result) for result in own]) for host, own in stored.items()}
    return Run(plan(inventory, groups, **options)._replace(scope=Scope(Playbook(playbook), (), list(results))), logs)


def report(*arguments, **options):
    return make_report(run(*arguments, **options))
