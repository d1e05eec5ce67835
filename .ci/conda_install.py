"""Installs conda-forge packages into a folder, with no conda on the machine: conda_install.py FOLDER PACKAGE..."""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def main(folder: str, *packages: str) -> None:
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, folder, show_progress=False)
    os._exit(0)  # the installer's threads can crash a normal exit


asyncio.run(main(*sys.argv[1:]))
