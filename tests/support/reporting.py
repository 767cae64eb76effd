"""Runs made of records, without Ansible."""

from ansible_collections.kubehosts.cluster.plugins.module_utils._base.records import packed
from ansible_collections.kubehosts.cluster.plugins.module_utils._distros.detect import NodeKind
from ansible_collections.kubehosts.cluster.plugins.module_utils._nodefile.records import FileResult
from ansible_collections.kubehosts.cluster.plugins.module_utils._visit.records import NodeResult
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.commands import Commands
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.report import make_report
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.results import Log, TaskResult, appended
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._report.run import Run
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._table.plan import Scope

from tests.support.planning import plan

WORKER, CONTROL_PLANE = NodeKind("kubeadm", "none", True), NodeKind("kubeadm", "running", True)


def hosts(size):
    return {f"n{i}": {"ip": f"10.0.{i // 250}.{i % 250}"} for i in range(size)}


def changes(added=(), removed=()):
    return packed({"added": added, "removed": removed})


def visited(kind=WORKER, stages=("write", "verify"), **file):
    return TaskResult("", stages, visit=NodeResult(kind, FileResult(**file)))


def run(inventory, results, groups=None, playbook="scale", **options):
    """`results` has a list for each host of the play. They go through the text that a task registers."""
    logs = {}
    for host, own in results.items():
        text = ""
        for result in own:
            text = appended(text, result)
        logs[host] = Log.read(text, "")
    return Run(plan(inventory, groups, **options)._replace(scope=Scope("", playbook, (), list(results))), logs)


def report(*arguments, **options):
    return make_report(run(*arguments, **options), Commands([], "scale.yml"))
