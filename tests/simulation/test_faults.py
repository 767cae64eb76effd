"""Histories that once cost a name, or passed while one did not resolve. Every step is held to the promises too."""

import pytest

from tests.simulation import model, product
from tests.simulation.machine import SETTINGS, Simulation
from tests.simulation.model import NOBODYS_ADDRESS
from tests.simulation.referee import HOUR

NOTHING_SET, FOLLOWING = SETTINGS[:2]


class Cluster(Simulation):
    """It begins with cp1, cp2, w1 and w2 at 10.0.0.1 to 10.0.0.4, after one run."""

    def __init__(self, settings):
        super().__init__()
        self.install(settings)

    def machine(self, name):
        return self.world.nodes[name].machine

    def join(self, name, address):
        self.world.join(name, self.world.new_machine(address))
        self.reopen(name)
        self.let_guards_settle()

    def update_inventory(self, **options):
        self.checkout = self.world.commit_inventory(**options)

    def run(self, playbook="scale", *limit, **options):
        report = self.finish(self.start(playbook, limit or None, **options))
        self.let_guards_settle()
        return report

    def answers(self, name):
        """Return the addresses that the Nodes' files give the name."""
        return {model.resolved(node.machine.file).get(name) for node in self.world.nodes.values()}

    def files(self):
        return [machine.file for machine in self.world.machines]


def kinds(report, severity="error"):
    return {finding["kind"] for finding in report["findings"] if finding["severity"] == severity}


@pytest.fixture(params=[NOTHING_SET, FOLLOWING], ids=["nothing set", "following"])
def cluster(request):
    return Cluster(request.param)


@pytest.fixture
def following():
    return Cluster(FOLLOWING)


@pytest.mark.parametrize("ips", [{"w1": NOBODYS_ADDRESS}, {"w1": "10.0.0.4", "w2": "10.0.0.3"}], ids=["typo", "swap"])
def test_a_wrong_ip_for_a_ready_node_is_refused_before_any_write(cluster, ips):
    before = cluster.files()
    for host, address in ips.items():
        cluster.checkout.hosts[host]["ip"] = address

    assert (kinds(cluster.run()), cluster.files()) == ({"name_in_use"}, before)


def test_a_checkout_that_is_one_replacement_behind_is_refused(cluster):
    old_checkout = cluster.checkout
    cluster.world.leave("w1")
    cluster.join("w1", "10.0.0.7")
    cluster.update_inventory()
    assert cluster.run()["ok"]

    cluster.checkout = old_checkout

    assert (kinds(cluster.run()), cluster.answers("w1")) == ({"name_in_use"}, {"10.0.0.7"})


@pytest.mark.parametrize("how", ["API down", "unreachable", "known down"])
def test_a_node_that_the_inventory_lacks_keeps_its_line_while_the_cluster_cannot_be_asked(cluster, how):
    del cluster.checkout.hosts["w2"]
    cluster.world.api_is_up = how != "API down"
    for name in model.CONTROL_PLANES:
        cluster.machine(name).is_on = how == "API down"

    report = cluster.run(**cluster.options(how == "known down", confirms_loss=True))

    assert (report["ok"], "removal_waits" in kinds(report, "warning")) == (False, True)
    assert cluster.answers("w2") == {"10.0.0.4"}


def test_a_corrected_floating_address_does_not_revert_while_the_api_is_down(cluster):
    cluster.update_inventory(floating=["w1"])
    cluster.world.api_is_up = False

    cluster.run()

    assert cluster.answers("w1") == {"10.0.0.3"}


@pytest.mark.parametrize("reimaged", ["w1", "cp1"])
def test_a_new_or_reimaged_node_gets_the_line_of_a_node_that_the_inventory_lacks(cluster, reimaged):
    cluster.join("w3", "10.0.0.5")
    cluster.update_inventory()
    del cluster.checkout.hosts["w2"]
    cluster.machine(reimaged).file, cluster.machine(reimaged).guard = model.LOCALHOST, None

    assert cluster.run()["ok"]
    assert cluster.answers("w2") == {"10.0.0.4"}


@pytest.mark.parametrize("playbook", ["audit", "scale"])
def test_a_cluster_that_cannot_be_asked_fails_a_run_that_verifies(cluster, playbook):
    cluster.world.api_is_up = False

    assert "api_unavailable" in kinds(cluster.run(playbook))


def test_a_cluster_that_is_not_built_yet_passes(cluster):
    for name in list(cluster.world.nodes):
        cluster.world.leave(name)
    for machine in cluster.world.machines:
        machine.file, machine.guard = model.LOCALHOST, None
    cluster.checkout.settings["etchosts_follow_cluster"] = False

    assert [cluster.run(playbook)["ok"] for playbook in ("scale", "audit")] == [True, True]


def test_a_host_whose_address_a_followed_node_now_has_does_not_push_that_out(following):
    following.world.leave("w2")
    current = following.checkout
    following.update_inventory()
    assert following.run()["ok"]
    following.join("as1", "10.0.0.4")

    following.checkout = current

    assert kinds(following.run()) == {"name_in_use"}
    assert model.resolved(following.machine("w1").file)["as1"] == "10.0.0.4"


def test_a_reimaged_node_is_in_step_after_one_run_that_stores_nothing_new(following):
    following.machine("w1").file, following.machine("w1").guard = model.LOCALHOST, None

    assert (following.run()["ok"], following.run("audit")["ok"]) == (True, True)
    assert following.machine("w1").guard.following.revision == following.api.stored().revision


def test_of_two_overlapping_runs_the_one_whose_name_is_lost_fails(following):
    old_checkout = following.checkout
    following.world.new_machine("10.0.0.5")
    following.checkout = old_checkout.copy()
    following.checkout.hosts["w3"] = {"ansible_host": "10.0.0.5", "ip": "10.0.0.5"}
    following.world.history.append(following.checkout)
    first = following.start("scale")
    while "w3" not in product.stored_names(following.api):
        following.step(first)

    following.checkout = old_checkout
    second = following.run()

    assert (second["ok"], kinds(following.finish(first))) == (True, {"overtaken"})


def test_after_a_run_from_a_clock_that_is_ahead_no_guard_undoes_a_later_one(following):
    for name, address, clock in (("w3", "10.0.0.5", 2 * HOUR), ("w4", "10.0.0.6", 0)):
        following.checkout.hosts[name] = {"ansible_host": address, "ip": address}
        following.join(name, address)
        assert following.run(clock=clock)["ok"]

    assert following.answers("w4") == {"10.0.0.6"}


def test_a_limited_run_only_adds_names_for_the_others_and_says_so(following):
    following.world.leave("w2")
    following.world.move("cp2", "10.0.0.8")
    following.join("w3", "10.0.0.5")
    following.update_inventory()

    dry, real = following.run("scale", "w1", check_mode=True), following.run("scale", "w1")

    for report in (dry, real):
        assert ("move_waits" in kinds(report), "removal_waits" in kinds(report, "warning")) == (True, True)
        assert report["stored_table"]["added"] == [{"address": "10.0.0.5", "names": ["w3"]}]
    names = model.resolved(following.machine("cp1").file)
    assert [names[name] for name in ("w2", "cp2", "w3")] == ["10.0.0.4", "10.0.0.2", "10.0.0.5"]


def test_a_node_is_not_said_to_have_followed_while_a_stale_line_outranks_its_block(following):
    control_plane = following.machine("cp1")
    control_plane.file = f"{NOBODYS_ADDRESS} w1\n".encode() + control_plane.file

    report = following.run("scale", "w1")

    said = {finding["kind"]: finding["nodes"] for finding in report["findings"]}
    assert (sorted(said["node_has_followed"]), said["conflict"], report["ok"]) == (["cp2", "w2"], ["cp1"], False)


def test_a_node_that_was_off_while_another_moved_and_went_down_gets_the_new_address(following):
    following.machine("w1").is_on = False
    following.world.move("w2", "10.0.0.8")
    following.reopen("w2")
    following.update_inventory(floating=["w2"])
    following.run(etchosts_known_down=["w1"])
    following.machine("w2").is_on = False
    following.run(etchosts_known_down=["w1", "w2"])

    following.machine("w1").is_on = True
    following.let_guards_settle()

    assert following.answers("w2") == {"10.0.0.8"}


def test_a_followed_node_that_was_in_the_inventory_for_one_run_is_followed_again(following):
    following.join("as1", "10.0.0.5")
    for autoscaled in (True, False):
        following.update_inventory(autoscaled=autoscaled)
        assert following.run()["ok"]

    following.world.move("as1", "10.0.0.6")
    following.reopen("as1")
    following.join("as2", "10.0.0.5")

    names = model.resolved(following.machine("w1").file)
    assert (names["as1"], names["as2"]) == ("10.0.0.6", "10.0.0.5")


def test_when_following_ends_a_followed_node_keeps_its_line_as_the_dry_run_says(following):
    following.join("as1", "10.0.0.5")
    following.the_settings_change(SETTINGS[3])

    following.a_dry_run_and_a_whole_run(known_down=False, confirms_loss=False, clock=0)

    assert model.resolved(following.machine("cp1").file)["as1"] == "10.0.0.5"


def test_a_node_that_was_off_gets_the_extra_entries_that_all_nodes_have(following):
    following.machine("w1").is_on = False
    following.the_api_gets_another_address()
    following.run(etchosts_known_down=["w1"])

    following.machine("w1").is_on = True
    following.let_guards_settle()

    assert following.answers(model.API_NAME) == {model.API_ADDRESSES[1]}


def test_a_guard_that_is_installed_while_the_api_is_down_does_not_fall_back_on_the_old_table(following):
    following.a_run_excludes_a_host(model.WORKERS.index("w1"))
    following.machine("w1").guard = None
    following.world.api_is_up = False
    following.run()

    following.world.api_is_up = True
    following.let_guards_settle()

    assert following.answers("w1") == {"10.0.0.3"}


def test_one_node_that_has_an_unchecked_address_already_does_not_give_it_to_the_others(cluster):
    cluster.the_api_gets_another_address()
    cluster.machine("cp2").file = cluster.machine("cp2").file.replace(b"10.0.9.1", b"10.0.9.2")
    cluster.machine("cp2").guard = None
    cluster.world.api_is_up = False

    assert "move_waits" in kinds(cluster.run())
    assert model.resolved(cluster.machine("w2").file)[model.API_NAME] == "10.0.9.1"


def test_an_inventory_without_a_control_plane_takes_no_name_from_a_node():
    cluster = Cluster(NOTHING_SET)
    cluster.checkout.hosts = {"w1": cluster.checkout.hosts["w1"]}

    report = cluster.run(etchosts_max_loss="100%")

    assert (kinds(report), kinds(report, "warning")) == (set(), {"removal_waits"})
    assert cluster.answers("w2") == {"10.0.0.4"}


def test_of_two_overlapping_runs_without_following_not_both_pass_on_different_tables():
    cluster = Cluster(NOTHING_SET)
    old = cluster.start("scale")
    cluster.the_api_gets_another_address()
    new = cluster.start("scale")

    # The old checkout finds cp1 right, and comes to the other nodes after the new one.
    for run, steps in ((old, 2), (new, 5)):
        for _step in range(steps):
            cluster.step(run)
    reports = cluster.finish(old), cluster.finish(new)

    assert cluster.answers(model.API_NAME) == set(model.API_ADDRESSES)
    assert [kinds(report) for report in reports] == [{"overtaken"}, {"overtaken"}]


def test_a_wiped_node_does_not_keep_a_mistyped_address_that_it_got_before_the_others_had_spoken(cluster):
    for name in (*model.CONTROL_PLANES, "w2"):
        cluster.machine(name).file, cluster.machine(name).guard = model.LOCALHOST, None
    cluster.checkout.hosts["w1"]["ip"] = NOBODYS_ADDRESS
    cluster.world.api_is_up = False

    assert "move_waits" in kinds(cluster.run())
    assert cluster.answers("w1") == {"10.0.0.3"}
