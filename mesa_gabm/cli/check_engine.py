"""`mesa-gabm check-engine`."""

from typing import Annotated

from typer import Exit, Option

from mesa_gabm.cli import options
from mesa_gabm.defaults import DEFAULT_LLM


def check_engine(
    llm: options.Llm = DEFAULT_LLM,
    backend: options.Backend = None,
    server: options.Server = None,
    engine: options.Engine = None,
    tolerance: Annotated[
        float | None, Option(help="The largest gap in log-probability. Default: 0.001 in float32, else 0.5.")
    ] = None,
) -> None:
    """Run the backend contract on your engine and model, against a plain float32 pass on the CPU.

    A chat endpoint cannot score, so it gets the checks of writing alone.
    """
    from mesa_gabm.backends import load_backend
    from mesa_gabm.cli.display import console

    loaded = load_backend(llm, backend, options.engine_settings(engine), server=server)
    from mesa_gabm.backends.contract import Contract

    contract = Contract(loaded, tolerance)
    known = (loaded.identity.get(key, "unknown") for key in ("model", "backend", "version", "dtype", "device"))
    console.print(", ".join(value for value in known if value != "unknown"))
    failed = 0
    for check in contract.checks:
        outcome = check(contract)
        failed += not outcome.passed
        console.print(f"{'ok' if outcome.passed else 'FAILED':6} {check.__name__.replace('_', ' ')}: {outcome.seen}")
    raise Exit(1 if failed else 0)
