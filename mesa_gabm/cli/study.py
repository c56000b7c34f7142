"""`mesa-gabm study`."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mesa_gabm.cli import options
from mesa_gabm.defaults import AT_ONCE
from mesa_gabm.errors import InputError

if TYPE_CHECKING:
    from mesa_gabm.studies import Study, StudyResults
    from mesa_gabm.turns import Usage

_OUTCOMES_SHOWN = 8


def study(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="The study's conditions and seeds.")],
    out: Annotated[Path | None, Option(help="The folder for the results. Repeat a command to continue it.")] = None,
    data: Annotated[list[Path] | None, Option(help="Reddit data, in place of the study's own.")] = None,
    llm: Annotated[str | None, Option(help="A hub name, a folder or none, in place of the study's own.")] = None,
    backend: options.Backend = None,
    server: options.Server = None,
    engine: options.Engine = None,
    assignments: options.Set = None,
    token_cap: options.TokenCap = None,
    prompt_price: options.PromptPrice = None,
    written_price: options.WrittenPrice = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Ray cluster to spread the seeds over, or local.")
    ] = None,
    at_once: Annotated[int, Option(min=1, help="How many runs share batches in one process.")] = AT_ONCE,
    precision: Annotated[
        list[str] | None,
        Option(metavar="OUTCOME=MARGIN", help="Say how many seeds it takes to know an effect within this margin."),
    ] = None,
    wording: Annotated[
        list[str] | None, Option(help="Repeat the study under this wording too: reordered or relabelled.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check the study and estimate its tokens, with no model.")
    ] = False,
) -> None:
    """Run conditions times seeds, with means, paired effects and their intervals."""
    from mesa_gabm.cli.display import console, progress_bar, show, show_usage
    from mesa_gabm.studies import read_study, run_study
    from mesa_gabm.studies.display.evidence import compare_wordings, summarise_arms, summarise_precision
    from mesa_gabm.studies.display.summary import summarise_effects, summarise_means
    from mesa_gabm.turns import Usage

    plan = read_study(file)
    settings = options.engine_settings(engine)
    given = options.parameters(
        assignments,
        data=data or None,
        llm=llm,
        backend=backend,
        server=server,
        engine=plan.parameters.get("engine", {}) | settings if settings else None,
    )
    plan = plan.with_parameters(**{key: _as_typed_here(plan, key, value) for key, value in given.items()})
    plan = plan.check(
        dict(plan)
        | options.parameters(None, token_cap=token_cap, prompt_price=prompt_price, written_price=written_price)
    )
    if precision:
        plan = plan.check(dict(plan) | {"precision": _margins(precision)})
    if wording:
        plan = plan.check(dict(plan) | {"grid": plan.grid | {"wording": list(dict.fromkeys(["standard", *wording]))}})
    console.print(f"{plan.title}: {len(plan.runs)} runs, over {len(plan.seeds)} seeds.")
    if len(plan.conditions) > 1 and not plan.controls:
        console.print("No condition is the control, so there will be means but no effects.")
    if dry_run:
        _show_estimate(plan)
        return
    if out is None:
        raise InputError("Give --out DIR for the results, or --dry-run.")
    running = _RunningUsage()
    with progress_bar("Runs", len(plan.runs), running) as progress:
        results = run_study(
            plan,
            out,
            at_once,
            ray,
            lambda model: running.parts.append(model.usage),
            lambda _: progress.advance(progress.task_ids[0]),
        )
    shown = results.headline[:_OUTCOMES_SHOWN]
    show([*summarise_means(results.summary, shown), *summarise_effects(results.effects, shown)])
    show([*compare_wordings(results.effects, shown), *summarise_precision(results.seeds_asked_for())])
    if results.whole_runs:
        show(summarise_arms(results.signals))
    known = set(results.results["outcome"])
    for key, names in [("headline", plan.headline), ("precision", plan.precision)]:
        if isinstance(names, list | dict) and (unknown := [name for name in names if name not in known]):
            console.print(f"No run has the outcome {unknown[0]!r} of the {key}. summary.csv lists all that there are.")
    show_usage(Usage(**results.info["usage"]), results.info["spent"])
    console.print(f"Saved in {out}. To read it, open {out / 'report.html'}")
    if results.failures:
        raise InputError(_failures(results))


class _RunningUsage:
    """The sum of the running models' usage, for the progress bar."""

    def __init__(self) -> None:
        self.parts: list[Usage] = []

    def __getattr__(self, count: str) -> int:
        return sum(getattr(part, count) for part in self.parts)


def _margins(given: list[str]) -> Any:
    """One number, or one for each outcome named."""
    margins = {name: options.json_or_text(margin) for name, _, margin in (one.rpartition("=") for one in given)}
    if "" in margins and len(given) > 1:
        raise InputError("--precision takes one margin for all outcomes, or OUTCOME=MARGIN for each.")
    return margins.get("", margins)


def _as_typed_here(plan: "Study", key: str, value: Any) -> Any:
    """Paths on the command line start at the working folder. Only our own models read numbers from strings."""
    from mesa_gabm.studies.models import MODELS
    from mesa_gabm.studies.references import is_path

    if is_path(key, value):
        return Path(value).expanduser().resolve()
    if key == "data":
        return [path.resolve() for path in value]
    as_json = isinstance(value, str) and (plan.model not in MODELS or "." in key)
    return options.json_or_text(value) if as_json else value


def _show_estimate(plan: "Study") -> None:
    from mesa_gabm.cli.display import console
    from mesa_gabm.studies import estimate_tokens

    with console.status("Playing the study through with no model"):
        usage = estimate_tokens(plan)
    counts = (usage.prompt_tokens, usage.computed_prompt_tokens, usage.generated_tokens)
    console.print(
        "A rough estimate: {:,.0f} tokens in prompts, {:,.0f} of them computed, and {:,.0f} written.".format(
            *(float(f"{count:.2g}") for count in counts)
        ),
        "It assumes four characters a token, a perfect prefix cache, texts of full length, "
        "and a model that needs the fewest probes. Budget up to twice as much, "
        "and more if the model's opinion proves to be worth a fitted weight.",
    )
    if (cost := plan.bill(usage).get("cost")) is not None:
        console.print(f"At the prices given, those tokens cost about {float(f'{cost:.2g}'):,g}.")


def _failures(results: "StudyResults") -> str:
    by_cause = defaultdict(list)
    for folder, error in results.failures.items():
        by_cause[error].append(folder)
    causes = [f"{runs[0]}{f' and {len(runs) - 1} more' * (len(runs) > 1)}: {cause}" for cause, runs in by_cause.items()]
    count = f"{len(results.failures)} of {len(results.info['runs'])} runs failed, and the tables leave them out."
    return "\n".join([count, *causes, "Repeat the command to try them again."])
