"""The lab's command line: python -m tools.lab --help"""

from __future__ import annotations

import argparse
import os
import shutil
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tools.lab import coredns, images, machine, sandbox, scenarios
from tools.lab.base import FAILURES, REPO, LabError

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def setup() -> None:
    machine.install_packages()
    images.pod_images()
    images.oldest_python()
    images.newer_cloud_init()
    coredns.image()


def up() -> None:
    if not sandbox.is_up():
        setup()
        sandbox.up()


def exit_on_signals() -> None:
    for number in SIGNALS:
        signal.signal(number, lambda received, _: sys.exit(128 + received))


@contextmanager
def session() -> Iterator[None]:
    """Have a sandbox of one's own, which ends however this program does."""
    if sandbox.is_up():
        raise LabError("The lab is already up, and may be in use. End it with `python -m tools.lab down` first.")
    exit_on_signals()
    try:
        up()
        yield
    finally:
        # A second Ctrl-C must not leave half a lab behind.
        for number in SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        sandbox.down()
        exit_on_signals()


def test(names: Sequence[str], shuffle: int | None = None) -> int:
    if unknown := sorted(set(names) - set(scenarios.NAMES)):
        raise LabError(f"There is no scenario {', '.join(unknown)}. Choose from {', '.join(scenarios.NAMES)}.")
    if shuffle is not None:
        os.environ["PYTEST_ADDOPTS"] = f"--shuffle={shuffle}"
    results = []
    with session():
        shutil.rmtree(FAILURES, ignore_errors=True)
        for name in names:
            started = time.monotonic()
            passed = sandbox.start(["molecule", "test", "--scenario-name", name], REPO).wait() == 0
            results.append((name, passed, time.monotonic() - started))
    for name, passed, seconds in results:
        print(f"lab: scenario {name} {'passed' if passed else 'FAILED'} in {seconds:.0f} s")
    for failure in sorted(FAILURES.glob("*.txt")):
        print("lab:", failure.read_text().splitlines()[0])
    return 0 if all(passed for _, passed, _ in results) else 1


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.lab", description="SSH nodes and a cluster on one machine.")
    commands = parser.add_subparsers(dest="action", required=True)
    testing = commands.add_parser("test", help="set up, run Molecule scenarios (default: all), clean up")
    testing.add_argument("scenarios", nargs="*", metavar="SCENARIO")
    testing.add_argument("--shuffle", type=int, metavar="SEED", help="run the tests in the order that this seed gives")
    commands.add_parser("setup", help="install missing packages and build the images")
    commands.add_parser("up", help="set up and start the sandbox, unless it is running")
    commands.add_parser("run", help="run a command in the sandbox").add_argument("command", nargs=argparse.REMAINDER)
    commands.add_parser("down", help="end the sandbox and everything in it")
    for action in ("create", "destroy"):
        commands.add_parser(action, help=f"in the sandbox: {action} a scenario's nodes, as Molecule does").add_argument(
            "scenario", choices=scenarios.NAMES
        )
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    exit_on_signals()
    machine.check()
    if args.action == "test":
        return test(args.scenarios or scenarios.NAMES, args.shuffle)
    if args.action == "run":
        return sandbox.start(args.command or ["bash"], Path.cwd()).wait()
    if args.action in ("create", "destroy"):
        (scenarios.create if args.action == "create" else scenarios.destroy)(args.scenario)
    else:
        {"setup": setup, "up": up, "down": sandbox.down}[args.action]()
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (LabError, OSError) as error:
        sys.exit(f"lab: {error}")
