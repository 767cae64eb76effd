"""Calls each function of private.py from inside a real task, and returns the answers."""

from types import SimpleNamespace

from ansible.plugins.action import ActionBase
from ansible_collections.kubehosts.cluster.plugins.plugin_utils._ansible import private


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        other_folder, sources = task_vars["other_folder"], task_vars["ansible_inventory_sources"]
        in_task = private.task_variables(self._task, task_vars, "w1")
        plugin = SimpleNamespace(inventory=task_vars["hostvars"]._inventory, loader=self._loader, _vars={"extra": 1})
        while_parsing = private.variables_while_parsing(plugin, sources, "w1")
        answers = {
            "command_line": list(private.command_line()["args"]),
            "setting": private.setting("CACHE_PLUGIN"),
            "temporary_folder": str(private.temporary_folder()),
            "parsed_sources": sorted(private.parsed_sources(task_vars)),
            "is_ignored_in_inventory": list(map(private.is_ignored_in_inventory, ["hosts", "hosts.bak", "host_vars"])),
            "pattern_terms": [private.pattern_terms("a:!b[0:1]"), private.pattern_terms("2001:db8::1")],
            "hosts_matching": private.hosts_matching(task_vars["groups"], "w*"),
            "hosts_in_limit": private.hosts_in_limit(task_vars),
            "untemplated_variables": "{{" in private.untemplated_variables(task_vars, "w1")["own"],
            "current_task": private.current_task().action,
            "task_variables": [
                self._templar.copy_with_new_env(available_variables=in_task).template(in_task["own"]),
                in_task["ansible_play_hosts_all"],
            ],
            "parameter_names": sorted(private.parameter_names(self._task)),
            "default_names": sorted(private.default_names(self._task)),
            "variables_of_absent_group": private.variables_of_absent_group(self._loader, other_folder, "absent"),
            "variables_in_folder": private.variables_in_folder(self._loader, task_vars, other_folder, "w1"),
            "variables_while_parsing": [while_parsing[name] for name in ("ip", "ansible_connection", "rank", "extra")],
        }
        private.move_play(self._loader, other_folder)
        return {**answers, "move_play": task_vars["hostvars"]["w1"]["d"]}
