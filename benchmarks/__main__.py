"""Prints the table of docs/measurements.md, or the rows of the benchmarks that are named.

python -m benchmarks [NAME...]
"""

import os
import platform
import subprocess
import sys
import time

from benchmarks._timing import HEADING

IN_THE_TABLE = ("names", "overhead", "hook", "streams", "proxy")


def main():
    started, failed = time.monotonic(), []
    print(HEADING, flush=True)
    for name in sys.argv[1:] or IN_THE_TABLE:
        # In a process of its own, so that none pays for another's garbage.
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
            failed.append(name)
    print(
        f"\nMeasured in {time.monotonic() - started:.0f} s on {os.cpu_count()} cores "
        f"({platform.system()}, {platform.machine()}), with Python {platform.python_version()}."
    )
    sys.exit(f"could not be run: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
