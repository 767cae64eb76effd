"""Drives runs and guards step by step, and holds what each of them does to the promises."""

import collections

from tests.simulation import model, product, promises
from tests.simulation.promises import require

HOUR = 3600
# What happened, over all histories, to show that the search gets anywhere.
TALLY = collections.Counter()


class Referee:
    def __init__(self):
        super().__init__()
        self.world = model.World()
        self.api = product.MemoryApi()
        self.checkout = self.world.history[-1]
        self.backup = None
        self.now = 100 * HOUR
        self.runs = []
        # For each name, when a table was last allowed to disagree with its Node: the Node changed, or the operator
        # asked for that. Only a decision that is later than this is held to the first promise.
        self.open_since = {}
        # When the stored table was last decided by a whole run.
        self.settled_at = 0
        # A run that could not store its table may have taken these from the nodes, as it was told to.
        self.excluded = set()

    def reopen(self, *names):
        self.now += 1
        self.open_since.update(dict.fromkeys(names, self.now))

    def open_after(self, time):
        return {name for name, since in self.open_since.items() if since >= time}

    def guard_turn(self, machine):
        before = machine.file
        product.guard_turn(self.world, self.api, machine)
        if machine.file != before:
            promises.working_names_stay(self.world, before, machine.file, self.open_after(self.settled_at))
            promises.nodes_add_no_names(self.world, machine.file)

    def let_guards_settle(self):
        for _round in range(6):
            before = [machine.file for machine in self.world.machines], dict(self.api.objects)
            for machine in self.world.machines:
                self.guard_turn(machine)
            if before == ([machine.file for machine in self.world.machines], self.api.objects):
                return
        require(5, False, "the guards keep changing files or the table")

    def start(self, playbook, limit=None, clock=0, check_mode=False, **variables):
        self.now += 1
        run = product.Run(
            self.world, self.api, playbook, self.checkout, limit, check_mode, self.now + clock, **variables
        )
        run.began = self.now
        run.is_whole = set(run.limit) == set(self.checkout.hosts)
        run.is_blind = None
        # The machines and names of the lines that it has added.
        run.added = set()
        return run

    def step(self, run):
        """Take a run one step further, and hold what it writes to the first two promises."""
        if run.is_blind is None:
            # Its first step asks the control planes.
            asked = [run.machine_of(name) for name in model.CONTROL_PLANES if name in run.inventory.hosts]
            run.is_blind = not (self.world.api_is_up and any(one and one.is_control_plane for one in asked))
            has_only_strangers = all(one and not one.is_control_plane for one in asked)
            has_a_node = any(self.world.node_on(run.machine_of(host)) for host in run.inventory.hosts)
            run.sees_no_cluster = has_only_strangers or not has_a_node
        before = {machine: machine.file for machine in self.world.machines}
        table_before = self.api.config_map
        written = run.step()
        if self.api.config_map != table_before and run.is_whole:
            self.settled_at = run.began
        if run.check_mode or run.playbook == "audit":
            is_untouched = all(machine.file == before[machine] for machine in before)
            require(4, is_untouched and self.api.config_map == table_before, "a dry run has written")
        elif written and written[1] and run.playbook == "scale":
            self.judge_write(run, written[1], before[written[1]])

    def judge_write(self, run, written, before):
        after = written.file
        run.added.update((written, name) for name in model.in_our_blocks(after).keys() - model.in_our_blocks(before))
        excluded = run.variables.get("etchosts_exclude")

        def is_allowed(name, address):
            if (written, name) in run.added:
                return True  # The run has added this line itself, and has learnt better since.
            machine = run.machine_of(name) if name in run.inventory.hosts else None
            is_shown = (machine and machine.address == address) or name in self.open_after(run.began)
            return name == excluded or is_shown or f"{name}@{address}" in run.variables.get("etchosts_confirm", ())

        if run.sees_no_cluster:
            # Its control planes are other machines by now, which look like a cluster that is not built yet.
            self.reopen(*self.world.nodes)
        elif run.is_blind:
            promises.unchecked_changes_wait(before, after, is_allowed)
            self.reopen(*promises.changed_names(before, after) & model.in_our_blocks(before).keys())
        else:
            # A limited run brings the stored table, and an overtaken one what the guard has of a later run's.
            decided_at = run.began if run.is_whole or not self.api.config_map else min(run.began, self.settled_at)
            promises.working_names_stay(self.world, before, after, {excluded, *self.open_after(decided_at)})

    def finish(self, run):
        while run.report is None:
            self.step(run)
        TALLY[f"{run.playbook} {'passed' if run.report['ok'] else 'failed'}"] += 1
        TALLY.update({finding["kind"] for finding in run.report["findings"]})
        if run.report["ok"] and run.is_whole and not run.check_mode and run.playbook == "scale" and not self.runs:
            self.settled_at = run.began
        return run.report

    def visited_machines(self, run):
        states = run.report["nodes"]
        if any(finding["kind"] == "invalid_inventory" for finding in run.report["findings"]):
            return {}
        return {host: run.machine_of(host) for host in (*states["changed"], *states["unchanged"])}

    def require_no_undoing(self, machines, report, before_run):
        after_run = {machine: machine.file for machine in machines}
        self.let_guards_settle()
        if "overtaken" in {finding["kind"] for finding in report["findings"]}:
            return
        for machine in machines:
            changed = promises.changed_names(after_run[machine], machine.file)
            if not report["ok"]:
                # The node may have been behind the stored table, which a run that failed need not have known.
                changed &= promises.changed_names(before_run[machine], after_run[machine])
            undone = {name for name in changed if not promises.is_followed(name)}
            require(5, not undone, f"a guard has undone the run for {undone}")

    def require_followers_agree(self):
        machines = [node.machine for node in self.world.nodes.values()]
        followers = [machine for machine in machines if not product.awaits_a_run(self.api, machine)]
        stored = product.stored_names(self.api)
        for machine in followers:
            ours = model.in_our_blocks(machine.file)
            lacking = {
                name for name in stored if not (name in ours or name in self.excluded or promises.is_followed(name))
            }
            require(5, not lacking, f"the guard on {machine.address} has not got {lacking} from the stored table")

    def require_only_additions(self, run, others, in_step):
        """Judge a limited run. `others` has the other machines' files from before it. `in_step` follow the table."""
        for machine, before in others.items():
            promises.unchecked_changes_wait(before, machine.file, lambda name, _address: promises.is_followed(name))
        for machine in in_step:
            unnamed = promises.changed_names(others[machine], machine.file) - promises.reported_names(run.report)
            require(4, all(map(promises.is_followed, unnamed)), f"the summary does not name {unnamed}")
        for finding in run.report["findings"]:
            for node in finding["nodes"] if finding["kind"] == "node_has_followed" else ():
                content = run.machine_of(node).file
                ours = {name: one for name, one in model.in_our_blocks(content).items() if name != node}
                listed = {name: ours[name] for name in ours if name in run.inventory.hosts}
                require(3, listed.items() <= model.resolved(content).items(), f"{node} is said to have followed")

    def require_one_table_if_both_pass(self, first, second):
        """Judge two runs that have overlapped, with nothing else going on."""
        self.let_guards_settle()
        if all(run.report["ok"] and not run.sees_no_cluster for run in (first, second)):
            of_second = self.visited_machines(second).values()
            promises.tables_agree({host: one for host, one in self.visited_machines(first).items() if one in of_second})
