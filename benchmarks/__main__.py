"""Runs each speed benchmark in a process of its own: all of them, or those that are named."""

import subprocess
import sys

BENCHMARKS = (
    "names",
    "overhead",
    "memory",
    "streams",
    "proxy",
    "hook",
    "gates",
    "inventory",
    "audit",
)


def main():
    failed = []
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"\n## {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
            failed.append(name)
    sys.exit(f"could not be run: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
