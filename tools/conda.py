"""Install packages from conda-forge into a folder: python -m tools.conda PREFIX SPEC..."""

from __future__ import annotations

import argparse
import asyncio
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import rattler

CACHE = Path(__file__).resolve().parents[1] / ".cache/conda"


async def install(prefix: Path, specs: Sequence[str]) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=CACHE / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, target_prefix=prefix, cache_dir=CACHE / "packages", show_progress=False)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.conda", description="Install packages from conda-forge.")
    parser.add_argument("prefix", type=Path, help="the folder to install into")
    parser.add_argument("specs", nargs="+", metavar="spec", help="a package, such as python=3.8")
    args = parser.parse_args()
    try:
        asyncio.run(install(args.prefix.resolve(), args.specs))
    except Exception as error:  # rattler's errors share no base class
        print(f"Could not install {' '.join(args.specs)} from conda-forge: {error}", file=sys.stderr, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    # rattler's worker threads may still call into Python while the interpreter shuts down, which crashes it.
    os._exit(main())
