"""The six promises, as checks on the model's files. They know the product only by its report."""

import fnmatch

from tests.simulation import model


class BrokenPromiseError(AssertionError):
    def __init__(self, number, text):
        super().__init__(f"Promise {number}: {text}")
        self.number = number


def require(number, condition, text):
    if not condition:
        raise BrokenPromiseError(number, text)


def working_names_stay(world, before, after, exempt):
    """1. No write takes a Ready Node's name from a file in which it worked."""
    had, has = model.in_our_blocks(before), model.in_our_blocks(after)
    for name, node in world.nodes.items():
        if node.is_ready and name not in exempt and had.get(name) == node.address == model.resolved(before)[name]:
            require(1, has.get(name) == node.address, f"{name} at {node.address} became {has.get(name)}")


def unchecked_changes_wait(before, after, allowed):
    """2. No name goes, and one moves only where `allowed(name, address)`."""
    has = model.in_our_blocks(after)
    for name, address in model.in_our_blocks(before).items():
        require(
            2, has.get(name) == address or allowed(name, has.get(name)), f"{name} at {address} became {has.get(name)}"
        )


def is_followed(name):
    return fnmatch.fnmatch(name, model.PATTERN)


def tables_agree(machines):
    """3. These machines have the same table."""
    tables = []
    for host, machine in machines.items():
        ours = model.in_our_blocks(machine.file)
        tables.append({name: address for name, address in ours.items() if not is_followed(name)})
        require(3, tables[-1] == tables[0], f"{host} has {tables[-1]}, and another node {tables[0]}")


def success_is_earned(world, run, machines):
    """3. These machines have the same table, and each name of the inventory leads where it should."""
    require(3, world.can_be_asked, "the run passed although the cluster could not be asked")
    tables_agree(machines)
    for host, machine in machines.items():
        answers, ours = model.resolved(machine.file), model.in_our_blocks(machine.file)
        for name, variables in run.inventory.hosts.items():
            # On a node itself, its own name may lead anywhere that its distribution has put it.
            if "ip" in variables and name != host and name != run.variables.get("etchosts_exclude"):
                require(3, answers.get(name) == variables["ip"], f"on {host}, {name} is {answers.get(name)}")
        extra = run.inventory.settings["etchosts_extra_entries"][0]
        require(3, ours.get(model.API_NAME) == extra["address"], f"on {host}, the API's name is not {extra['address']}")


def changed_names(before, after):
    had, has = model.in_our_blocks(before), model.in_our_blocks(after)
    return {name for name in had.keys() | has.keys() if had.get(name) != has.get(name)}


def reported_names(report, host=None):
    """Return the names that a report says change on a host. With None, those that change in the cluster's table."""
    groups = [group for group in report["changes"] if host in group["nodes"]] if host else [report["stored_table"]]
    changes = (change for group in groups if group for kind in ("added", "moved", "removed") for change in group[kind])
    return {name for change in changes for name in change["names"]}


def dry_run_is_true(dry, real, before, machines):
    """4. The dry run and the summary name each name that the run changed."""
    for host, machine in machines.items():
        changed = changed_names(before[machine], machine.file)
        require(4, changed == reported_names(real, host), f"{host} changed {changed}, but said {real['changes']}")
        require(4, changed == reported_names(dry, host), f"{host} changed {changed}, but --check said {dry['changes']}")
    require(4, reported_names(dry) == reported_names(real), "--check was wrong about the cluster's table")


def nodes_add_no_names(world, content):
    """6. Every name of ours was in an inventory, or is one that a pattern allowed."""
    lines = [
        line for line in content.splitlines() if line.startswith(b"10.") and model.NOBODYS_ADDRESS.encode() not in line
    ]
    require(6, len(set(lines)) == len(lines), f"a line is there twice: {content}")
    ever_followed = any(inventory.settings.get("etchosts_follow_nodes") for inventory in world.history)
    for name in model.in_our_blocks(content):
        require(6, name in world.names_ever_listed or (ever_followed and is_followed(name)), f"{name} has a line")
