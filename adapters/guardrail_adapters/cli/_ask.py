"""`guardrail ask`: one guarded question to any model that LiteLLM knows."""

import warnings
from typing import Annotated, Any

import typer

from guardrail import Blocked, Guard, GuardrailError, UnverifiedWarning, report_of
from guardrail.edge import engine_of, printable
from guardrail_adapters.cli._models import explain_failure, quiet_litellm
from guardrail_adapters.cli._options import (
    EXIT_CODES,
    Format,
    GatesOption,
    InventoryOption,
    LanguagesOption,
    ProjectOption,
    print_report,
    say_progress,
)

app = typer.Typer()


@app.command("ask")
def ask(
    task: Annotated[str, typer.Argument(help="What to ask for.")],
    model: Annotated[
        str, typer.Option(help="A LiteLLM model name, such as openai/gpt-4o or ollama_chat/NAME.")
    ],
    api_base: Annotated[
        str | None, typer.Option(metavar="URL", help="The model's address, if not the usual one.")
    ] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="The cap on each reply.")] = None,
    repair: Annotated[
        bool, typer.Option("--repair", help="Send the gates' errors back to the model too.")
    ] = False,
    generated_tests: Annotated[
        bool, typer.Option("--generated-tests", help="Try the code on tests that the model writes.")
    ] = False,
    project: ProjectOption = None,
    languages: LanguagesOption = None,
    inventory: InventoryOption = None,
    gates: GatesOption = None,
    style: Annotated[Format, typer.Option("--format", help="How to print the report.")] = (
        Format.text
    ),
) -> None:
    """Ask a model for code. The reply goes to standard output only if it is not blocked."""
    settings: dict[str, Any] = {
        "project": project,
        "languages": languages,
        "inventory": inventory,
        "gates": gates,
        "repair": repair or None,
        "on_blocked": "raise",
        "generated_tests": generated_tests or None,
    }
    guard = Guard(on_progress=say_progress, **settings)
    options = {"api_base": api_base, "max_tokens": max_tokens}
    response, released = _complete(
        guard, model, task, {name: value for name, value in options.items() if value is not None}
    )
    report = report_of(response)
    if released and style is Format.text:
        print(printable(response.choices[0].message.content or ""), flush=True)
    print_report(
        report, style, engine_of(guard).settings.languages, beside_output=style is Format.text
    )
    if style is Format.text and report.cause:
        say_progress(f"note: {report.cause}")
    raise typer.Exit(EXIT_CODES[report.verdict])


def _complete(guard: Guard, model: str, task: str, options: dict[str, Any]) -> tuple[Any, bool]:
    """The last response, and whether policy released it."""
    completion = guard.wrap(quiet_litellm().completion)
    # The report says the same, in full.
    warnings.simplefilter("ignore", UnverifiedWarning)
    messages = [{"role": "user", "content": task}]
    try:
        return completion(model=model, messages=messages, **options), True
    except Blocked as blocked:
        return blocked.response, False
    except GuardrailError:
        raise
    except Exception as error:
        raise GuardrailError(explain_failure(model, error)) from error
