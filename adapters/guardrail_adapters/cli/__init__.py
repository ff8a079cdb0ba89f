"""The `guardrail` command."""

import gc
import sys


def main() -> None:
    # An agent runs the hook before every tool call, so it skips the cost of the parser's imports.
    if sys.argv[1:2] == ["hook"]:
        gc.disable()  # The agent is waiting, and the process is brief.
        from guardrail_adapters.hook import handles, run

        if handles(sys.argv[2:]):
            sys.exit(run(sys.argv[2:]))

    from guardrail_adapters.cli._app import run_app

    run_app()
