"""Build the virtual machine, and run tests/vm on it. Arguments go to pytest."""

import sys

from tools.lab import machine, sandbox
from tools.lab.__main__ import session
from tools.lab.base import REPO, LabError
from tools.vm import image


def main() -> int:
    machine.check()
    machine.install_packages({"qemu-system-x86": "qemu-system-x86_64"})
    with session():
        image.folder()
        return sandbox.start(["pytest", "-v", "-rP", *(sys.argv[1:] or ["tests/vm"])], REPO).wait()


if __name__ == "__main__":
    try:
        sys.exit(main())
    except LabError as error:
        sys.exit(f"vm: {error}")
