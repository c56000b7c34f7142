"""How games runs are saved and shown."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from mesa_gabm.games.report.averages import averages, summarise_averages
from mesa_gabm.games.report.figures import game_panels, human_panels
from mesa_gabm.games.report.finding import games_finding, treatment
from mesa_gabm.games.report.paper import summarise_paper
from mesa_gabm.games.report.players import describe_players
from mesa_gabm.games.report.summary import game_by_game, overview
from mesa_gabm.games.report.terms import measure_of, terms_of
from mesa_gabm.reporting.blocks import Block, Json
from mesa_gabm.reporting.figures import Panel
from mesa_gabm.reporting.finding import Finding, Measure
from mesa_gabm.reporting.report import Sections
from mesa_gabm.runs import Domain, Run

_PAPER = (
    "Anonymous. Behavioral Fidelity of LLM-like Agents in Complex Decision-Making Environments. (The games' analysis.)"
)
_FEATURES = (
    "In a game, the features are numbers from its rules and its last round. Their weights serve where the run's rules "
    "are not those of the people who gave the rates, or are compared with other rules. The note under each prediction "
    "says whether they did."
)


class GamesDomain(Domain):
    name = "games"

    def recognises(self, run: Run) -> bool:
        return "paper" in run.metrics and "plays" in run.tables

    def title(self, run: Run) -> str:
        first, *others = run.metrics["humans"]
        return "Games" if others else terms_of(first).title

    def finding(self, run: Run) -> Finding:
        return games_finding(run, [run.metrics])

    def treatment(self, intervention: Json) -> str:
        return treatment(intervention)

    def measure(self, outcome: str) -> Measure | None:
        return measure_of(outcome)

    def explain_decisions(self, names: Iterable[str]) -> Iterable[str]:
        return [_FEATURES]

    def study_finding(self, run: Run, controls: Sequence[Json]) -> Finding:
        return games_finding(run, controls)

    def study_closeness(self, run: Run, controls: Sequence[Json]) -> Iterable[Block]:
        found = averages([one["humans"] for one in controls])
        return [describe_players(run), *summarise_averages(found, len(controls))]

    def closeness(self, run: Run) -> Iterable[Block]:
        if run.info["finished"]:
            return [*overview(run), *game_by_game(run)]
        return ["People played to the end, so until the players have too, only first moves and rounds are compared."]

    def figures(self, run: Run) -> Mapping[str, Sequence[Panel]]:
        if run.info["finished"]:
            return {f"figure-{name}": panels for name, panels in game_panels(run.metrics).items()}
        return {"figure-humans": list(human_panels(run.metrics["humans"], finished=False))}

    def sections(self, run: Run) -> Sections:
        return {"The games paper's analysis": summarise_paper(run.metrics["paper"])}

    def parameters(self, run: Run) -> Json:
        parameters = run.info["parameters"]
        return parameters | {"players": {name: one or "stylised" for name, one in parameters["players"].items()}}

    def sources(self, run: Run) -> Iterator[str]:
        yield _PAPER
        data = [
            own
            for game in run.metrics["humans"].values()
            for own in (*game["calibration"].values(), *game["decisions"].values(), game["published"])
        ]
        yield from dict.fromkeys(f"{own['source']}. (Human data.)" for own in data if own)
        fitted = (game["weights"] for game in run.metrics.get("prediction", {}).values())
        yield from (f"{source}. (Fitted weights.)" for source in fitted if source)
