"""`guardrail serve`: a guarding proxy, for programs in any language."""

import logging
from typing import Annotated, Any

import typer

from guardrail import Guard, GuardrailError
from guardrail.edge import engine_of, missing_extra
from guardrail_adapters.cli._options import (
    GatesOption,
    InventoryOption,
    LanguagesOption,
    ProjectOption,
    say_progress,
)

app = typer.Typer()
_TOKEN_VARIABLE = "GUARDRAIL_PROXY_TOKEN"


@app.command("serve")
def serve(
    upstream: Annotated[
        str, typer.Option(metavar="URL", help="The provider, such as https://api.openai.com/v1.")
    ],
    host: Annotated[str, typer.Option(help="Anything but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8787,
    token: Annotated[
        str | None,
        typer.Option(envvar=_TOKEN_VARIABLE, help="What callers must show, besides their own key."),
    ] = None,
    keep_alive: Annotated[
        float,
        typer.Option(min=0.01, metavar="SECONDS", help="The longest silence in a held stream."),
    ] = 4.0,
    project: ProjectOption = None,
    languages: LanguagesOption = None,
    inventory: InventoryOption = None,
    gates: GatesOption = None,
) -> None:
    """Guard Chat Completions, Responses and Messages for any program, given a new base URL."""
    try:
        from guardrail_adapters import proxy
    except ImportError:
        raise missing_extra("proxy", "`guardrail serve`") from None
    if not token and not proxy.is_loopback(host):
        raise GuardrailError(
            f"other machines could reach {host or 'every address'}, so the proxy needs a token. "
            f"Set {_TOKEN_VARIABLE} to a long random secret."
        )
    provider = proxy.Upstream(upstream)
    settings: dict[str, Any] = {
        "project": project,
        "languages": languages,
        "inventory": inventory,
        "gates": gates,
    }
    engine = engine_of(Guard(**settings))
    listener = proxy.listen(host, port)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("guardrail.proxy").setLevel(logging.INFO)
    logging.captureWarnings(capture=True)
    address = f"[{host}]" if ":" in host else host
    say_progress(f"guarding {provider.url} at http://{address}:{listener.getsockname()[1]}")
    proxy.run(proxy.Proxy(engine, provider, proxy.Access(token), keep_alive=keep_alive), listener)
