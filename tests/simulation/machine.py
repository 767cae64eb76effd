"""The events from which the simulation makes up its histories."""

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.simulation import model, product, promises
from tests.simulation.promises import require
from tests.simulation.referee import HOUR, TALLY, Referee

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


def pick(items, index):
    items = list(items)
    return items[index % len(items)]


class Simulation(Referee, RuleBasedStateMachine):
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

    # The cluster

    @rule(name=st.sampled_from((*model.WORKERS, *model.AUTOSCALED, model.ROGUE)), address=choice, image=st.booleans())
    def a_node_joins_or_is_replaced(self, name, address, image):
        if name in self.world.nodes:
            self.world.leave(name)
        machine = self.world.new_machine(pick(self.world.free_addresses(), address))
        if image:
            product.prepare_image(machine, self.world.api_address)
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

    def options(self, known_down, confirms_loss):
        down = [name for name, own in self.checkout.hosts.items() if not self.world.machine_at(own["ansible_host"])]
        options = {"etchosts_known_down": down} if known_down and down else {}
        return {**options, "etchosts_max_loss": "100%"} if confirms_loss else options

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

    @rule(which=choice, known_down=st.booleans())
    def a_worker_is_retired_by_the_runbook(self, which, known_down):
        if self.workers():
            self.a_node_leaves(which)
        self.checkout = self.world.commit_inventory()
        self.a_dry_run_and_a_whole_run(known_down, confirms_loss=True, clock=0)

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
        in_step = [machine for machine in others if not product.awaits_a_run(self.api, machine)]
        while run.report is None:
            self.step(run)
            self.let_guards_settle()
        self.finish(run)
        self.require_only_additions(run, others, in_step)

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

    @rule(turns=st.tuples(st.integers(2, 5), st.integers(2, 6)), backwards=st.booleans())
    def a_run_overlaps_one_from_the_next_inventory(self, turns, backwards):
        earlier = self.start("scale", etchosts_max_loss="100%")
        self.the_api_gets_another_address()
        later = self.start("scale", etchosts_max_loss="100%")
        # Ansible takes the hosts in the order of the inventory, which the two need not share.
        later.visits_backwards = backwards
        self.runs += [earlier, later]
        for run, steps in zip((earlier, later), turns, strict=True):
            for _step in range(steps):
                self.step(run)
        self.finish(earlier)
        self.finish(later)
        del self.runs[-2:]
        self.require_one_table_if_both_pass(earlier, later)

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
