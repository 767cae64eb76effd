"""The steps of the simulation, and where each promise is checked."""

import collections

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.simulation import model, product, promises
from tests.simulation.promises import require

# An index into whatever there is to choose from at that step.
choice = st.integers(0, 11)
SETTINGS = (
    {},
    {"etchosts_guard": True, "etchosts_follow_nodes": [model.PATTERN], "etchosts_follow_cluster": True},
    {"etchosts_guard": True, "etchosts_follow_nodes": [model.PATTERN], "etchosts_follow_cluster": False},
    {"etchosts_guard": True, "etchosts_follow_nodes": False, "etchosts_follow_cluster": True},
    {"etchosts_guard": True, "etchosts_follow_nodes": False, "etchosts_follow_cluster": False},
    {"etchosts_guard": False},
)
HOUR = 3600
# What happened, over all histories, to show that the search gets anywhere.
TALLY = collections.Counter()


def pick(items, index):
    items = list(items)
    return items[index % len(items)]


class Simulation(RuleBasedStateMachine):
    # The product that is driven.
    product = product

    def __init__(self):
        super().__init__()
        self.world = model.World()
        self.api = self.product.MemoryApi()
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

    @initialize(settings=st.sampled_from(SETTINGS[:4]))
    def install(self, settings):
        self.world.settings = dict(settings)
        self.checkout = self.world.commit_inventory()
        self.finish(self.start("scale"))

    @invariant()
    def nodes_add_no_names(self):
        TALLY["steps"] += 1
        self.now += 1
        for machine in self.world.machines:
            promises.nodes_add_no_names(self.world, machine.file)

    def reopen(self, *names):
        self.now += 1
        self.open_since.update(dict.fromkeys(names, self.now))

    def open_after(self, time):
        return {name for name, since in self.open_since.items() if since >= time}

    # The cluster

    @rule(name=st.sampled_from((*model.WORKERS, *model.AUTOSCALED, model.ROGUE)), address=choice, image=st.booleans())
    def a_node_joins_or_is_replaced(self, name, address, image):
        if name in self.world.nodes:
            self.world.leave(name)
        machine = self.world.new_machine(pick(self.world.free_addresses(), address))
        if image:
            self.product.prepare_image(machine, self.world.api_address)
        self.world.join(name, machine)
        self.reopen(name)

    def workers(self):
        return [name for name in self.world.nodes if name not in model.CONTROL_PLANES]

    @precondition(workers)
    @rule(which=choice)
    def a_node_leaves(self, which):
        self.world.leave(pick(self.workers(), which))

    @precondition(workers)
    @rule(which=choice, name=st.sampled_from((*model.WORKERS, *model.AUTOSCALED)))
    def a_node_is_renamed(self, which, name):
        old = self.world.nodes[pick(self.workers(), which)]
        if name not in self.world.nodes:
            self.world.leave(old.name)
            self.world.join(name, old.machine)
            self.reopen(name)

    @rule(which=choice, address=choice)
    def a_node_moves(self, which, address):
        name = pick(self.world.nodes, which)
        self.world.move(name, pick(self.world.free_addresses(), address))
        self.reopen(name)

    @rule(which=choice)
    def a_node_turns_not_ready_or_ready(self, which):
        node = pick(self.world.nodes.values(), which)
        node.is_healthy = not node.is_healthy
        self.world.version += 1
        self.reopen(node.name)

    @rule()
    def the_api_stops_or_returns(self):
        self.world.api_is_up = not self.world.api_is_up

    @rule(restores=st.booleans())
    def etcd_is_saved_or_restored(self, restores):
        if restores and self.backup is not None:
            self.api.objects, self.settled_at = dict(self.backup[0]), self.backup[1]
        else:
            self.backup = dict(self.api.objects), self.settled_at

    # A machine

    @rule(which=choice)
    def a_machine_goes_off_or_returns(self, which):
        machine = pick(self.world.machines, which)
        machine.is_on = not machine.is_on
        self.world.version += 1
        self.reopen(*(name for name, node in self.world.nodes.items() if node.machine is machine))

    @rule(which=choice, keeps_guard=st.booleans())
    def a_file_is_wiped_or_a_machine_reimaged(self, which, keeps_guard):
        machine = pick(self.world.machines, which)
        machine.file = model.LOCALHOST
        if not keeps_guard:
            machine.guard = None

    @rule(which=choice, name=st.sampled_from(model.WORKERS))
    def a_file_gets_a_wrong_line(self, which, name):
        machine = pick(self.world.machines, which)
        machine.file = f"{model.NOBODYS_ADDRESS} {name}\n".encode() + machine.file

    @rule(which=choice)
    def a_guard_looks(self, which):
        self.guard_turn(pick(self.world.machines, which))

    @rule()
    def all_guards_look(self):
        self.let_guards_settle()

    def guard_turn(self, machine):
        before = machine.file
        self.product.guard_turn(self.world, self.api, machine)
        promises.working_names_stay(self.world, before, machine.file, self.open_after(self.settled_at))

    def let_guards_settle(self):
        for _round in range(6):
            before = [machine.file for machine in self.world.machines], dict(self.api.objects)
            for machine in self.world.machines:
                self.guard_turn(machine)
            if before == ([machine.file for machine in self.world.machines], self.api.objects):
                return
        require(5, False, "the guards keep changing files or the table")

    # The inventory

    @rule(floating=st.sampled_from(((), (), ("w1",), ("w2", "cp2"))), autoscaled=st.booleans())
    def the_inventory_is_brought_up_to_date(self, floating, autoscaled):
        self.checkout = self.world.commit_inventory(floating, autoscaled)

    @rule(settings=st.sampled_from(SETTINGS))
    def the_settings_change(self, settings):
        self.world.settings = dict(settings)
        self.checkout = self.world.commit_inventory()

    @rule()
    def the_api_gets_another_address(self):
        self.world.api_address = next(one for one in model.API_ADDRESSES if one != self.world.api_address)
        self.checkout = self.world.commit_inventory()

    @rule(version=choice)
    def an_earlier_inventory_is_checked_out(self, version):
        self.checkout = pick(self.world.history, version)

    @rule(which=choice, other=choice, error=st.sampled_from(("ip", "swap", "line")))
    def the_inventory_gets_a_typing_error(self, which, other, error):
        self.checkout = self.checkout.copy()
        hosts = self.checkout.hosts
        name, other_name = pick(hosts, which), pick(hosts, other)
        if error == "line" and name not in model.CONTROL_PLANES:
            del hosts[name]
        elif error == "swap" and "ip" in hosts[name] and "ip" in hosts[other_name]:
            hosts[name]["ip"], hosts[other_name]["ip"] = hosts[other_name]["ip"], hosts[name]["ip"]
        else:
            hosts[name]["ip"] = model.NOBODYS_ADDRESS

    # A run

    def start(self, playbook, limit=None, clock=0, check_mode=False, **variables):
        self.now += 1
        run = self.product.Run(
            self.world, self.api, playbook, self.checkout, limit, check_mode, self.now + clock, **variables
        )
        run.began = self.now
        run.is_whole = set(run.limit) == set(self.checkout.hosts)
        run.is_blind = None
        return run

    def options(self, known_down, confirms_loss):
        down = [name for name, own in self.checkout.hosts.items() if not self.world.machine_at(own["ansible_host"])]
        options = {"etchosts_known_down": down} if known_down and down else {}
        return {**options, "etchosts_max_loss": "100%"} if confirms_loss else options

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
            self.judge_write(run, before[written[1]], written[1].file)

    def judge_write(self, run, before, after):
        excluded = run.variables.get("etchosts_exclude")

        def is_allowed(name, address):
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

    @rule(known_down=st.booleans(), confirms_loss=st.booleans(), clock=st.sampled_from((0, 0, 2 * HOUR, -2 * HOUR)))
    def a_dry_run_and_a_whole_run(self, known_down, confirms_loss, clock):
        options = self.options(known_down, confirms_loss)
        dry = self.finish(self.start("scale", check_mode=True, **options))
        before = {machine: machine.file for machine in self.world.machines}
        run = self.start("scale", clock=clock, **options)
        report = self.finish(run)
        machines = self.visited_machines(run)
        if len(set(machines.values())) == len(machines) and not report["nodes"]["failed"]:
            promises.dry_run_is_true(dry, report, before, machines)
        if report["ok"] and not run.sees_no_cluster:
            promises.success_is_earned(self.world, run, machines)
        self.require_no_undoing(machines.values(), report, before)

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

    @rule(known_down=st.booleans())
    def an_audit(self, known_down):
        run = self.start("audit", **self.options(known_down, confirms_loss=False))
        if self.finish(run)["ok"] and not run.sees_no_cluster:
            promises.success_is_earned(self.world, run, self.visited_machines(run))

    @rule(which=choice, confirms_loss=st.booleans())
    def a_limited_run(self, which, confirms_loss):
        self.let_guards_settle()
        host = pick(self.checkout.hosts, which)
        run = self.start("scale", [host], **self.options(False, confirms_loss))
        others = {machine: machine.file for machine in self.world.machines if machine is not run.machine_of(host)}
        in_step = [machine for machine in others if not self.product.awaits_a_run(self.api, machine)]
        while run.report is None:
            self.step(run)
            self.let_guards_settle()
        self.finish(run)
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

    @rule(which=choice)
    def a_run_excludes_a_host(self, which):
        name = pick(model.WORKERS, which)
        self.finish(self.start("scale", etchosts_exclude=name))
        self.excluded.add(name)
        self.reopen(name)

    @rule()
    def a_run_confirms_the_apis_address(self):
        address = self.checkout.settings["etchosts_extra_entries"][0]["address"]
        run = self.start("scale", etchosts_confirm=[f"{model.API_NAME}@{address}"], etchosts_max_loss="100%")
        before = {machine: machine.file for machine in self.world.machines}
        report = self.finish(run)
        # The new address is what brings the API back.
        self.world.api_is_up = True
        self.require_no_undoing(self.visited_machines(run).values(), report, before)

    @precondition(lambda self: len(self.runs) < 2)
    @rule(which=choice, is_limited=st.booleans(), steps=st.integers(1, 5))
    def a_run_begins(self, which, is_limited, steps):
        limit = [pick(self.checkout.hosts, which)] if is_limited else None
        self.runs.append(self.start("scale", limit, etchosts_max_loss="100%"))
        self.a_run_goes_on(len(self.runs) - 1, steps)

    @precondition(lambda self: self.runs)
    @rule(which=choice, steps=st.integers(1, 8))
    def a_run_goes_on(self, which, steps):
        run = pick(self.runs, which)
        for _step in range(steps):
            self.step(run)
        if run.report:
            self.runs.remove(run)

    @precondition(lambda self: self.runs)
    @rule(which=choice)
    def a_run_is_killed(self, which):
        self.runs.remove(pick(self.runs, which))

    @rule(which=choice, is_limited=st.booleans())
    def an_uninstall(self, which, is_limited):
        self.finish(self.start("uninstall", [pick(self.checkout.hosts, which)] if is_limited else None))

    @rule()
    def the_faults_stop(self):
        world = self.world
        self.runs.clear()
        world.api_is_up = True
        for machine in world.machines:
            lines = machine.file.splitlines(keepends=True)
            while lines[0].startswith(model.NOBODYS_ADDRESS.encode()):
                del lines[0]
            machine.file = b"".join(lines)
        for node in world.nodes.values():
            if not node.is_ready:
                node.machine.is_on = node.is_healthy = True
                world.version += 1
                self.reopen(node.name)
        self.let_guards_settle()
        self.require_followers_agree()

        self.checkout = world.commit_inventory(autoscaled=not world.settings.get("etchosts_follow_nodes"))
        first = self.finish(self.start("scale", etchosts_max_loss="100%"))
        self.let_guards_settle()
        # A guard lists a Node a moment after the run that has installed it, which a real run waits for.
        errors = {finding["kind"] for finding in first["findings"] if finding["severity"] == "error"}
        lasting = errors - {"apiserver_cannot_resolve", "apiserver_cannot_reach"}
        require(5, not lasting, f"one right run does not mend everything: {first['findings']}")
        self.excluded.clear()
        second = self.finish(self.start("scale", etchosts_max_loss="100%"))
        require(5, second["ok"], f"the second right run fails: {second['findings']}")
        stores = "table_stored" in {finding["kind"] for finding in second["findings"]}
        require(5, not (second["nodes"]["changed"] or stores), f"a second run changes {second['nodes']['changed']}")
        self.require_followers_agree()

    def require_followers_agree(self):
        machines = [node.machine for node in self.world.nodes.values()]
        followers = [machine for machine in machines if not self.product.awaits_a_run(self.api, machine)]
        stored = self.product.stored_names(self.api)
        for machine in followers:
            ours = model.in_our_blocks(machine.file)
            lacking = {
                name for name in stored if not (name in ours or name in self.excluded or promises.is_followed(name))
            }
            require(5, not lacking, f"the guard on {machine.address} has not got {lacking} from the stored table")
