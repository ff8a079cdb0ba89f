"""Whether memory stays flat over 100,000 guarded calls, with the audit log on."""

import resource
import sys
import tempfile
from pathlib import Path

from benchmarks._timing import show
from guardrail import Guard, report_of

CALLS = 100_000


def model(*, messages):
    """Gives prose, clean Rust and an invented crate in turn, and never the same text twice."""
    number = int(messages[0]["content"])
    if number % 2:
        return f"There is no code in answer {number}."
    crate = f"zorblax{number}" if number % 10 == 0 and len(messages) == 1 else "serde_json"
    return f"```rust\nuse {crate}::Value;\nfn answer_{number}() -> Value {{ Value::Null }}\n```"


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def main():
    with tempfile.TemporaryDirectory() as home:
        inventory = Path(home, "crates.txt")
        inventory.write_text("serde_json\n")
        completion = Guard(home=home, inventory=inventory, gates=[]).wrap(model)
        peaks = []
        for calls in (range(CALLS // 2), range(CALLS // 2, CALLS)):
            for number in calls:
                response = completion(messages=[{"role": "user", "content": str(number)}])
                assert report_of(response).verdict == "passed"
            peaks.append(peak_megabytes())
    work = f"peak memory after {CALLS:,} calls"
    show(work, peaks[1], peaks[0], against="after half of them", at_most=1.02, unit="MB")


if __name__ == "__main__":
    main()
