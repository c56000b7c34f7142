"""The games paper's analysis in words: each population against the first."""

from collections.abc import Iterator

from mesa_gabm.games.report.terms import terms_of
from mesa_gabm.reporting.blocks import Json, Words, figure, new_table

# By key: the measure's name, and what it means.
DISTANCES = {
    "mean_gap": (
        "Gap in means (share of the range)",
        "This is the gap between the two averages, as a share of the largest possible.",
    ),
    "ks": (
        "Kolmogorov-Smirnov statistic (0 to 1)",
        "The Kolmogorov-Smirnov statistic (KS) is the largest gap between the shares of players below any one value.",
    ),
    "wasserstein": (
        "Wasserstein distance (0 to 100)",
        "The Wasserstein distance is how far the average player must move, in percent of the range, for the two "
        "distributions to match.",
    ),
    "jensen_shannon": (
        "Jensen-Shannon divergence (bits)",
        "The Jensen-Shannon divergence is 0 for equal distributions, and 1 for two that do not overlap.",
    ),
    "cohens_d": (
        "Cohen's d (standard deviations)",
        "Cohen's d is the difference in means in standard deviations, and positive if the compared players' is higher.",
    ),
}
FIDELITY = "Fidelity is 1 if two kinds of player act alike, and falls toward 0 as their means and distributions part."
CONVERGENCE = "Play converges in the round from which smoothed cooperation stays within 5 points of its final level."
ACCURACY = (
    "Accuracy is 1 less the gap between how often a player expects the partner to cooperate and how often they do."
)
_VARIETY = "Variety is the compared players' standard deviation over the others', so that below 1 they are more alike."


def summarise_paper(paper: Json, brief: bool = False) -> Iterator[Words]:
    """With `brief`, only fidelity and what it is made of."""
    for population, trend in paper["trend"].items():
        title = f"How alike {population} and {paper['reference']} players are"
        scores = new_table("Game", "Their means", "Gap", "KS", "Fidelity (95% interval)", title=title)
        divergences = new_table(
            "Game", "Wasserstein", "Jensen-Shannon", "Cohen's d", "Variety", title="Further measures of the same"
        )
        for name, game in paper["games"].items():
            if own := game["distances"].get(population):
                label = terms_of(name).title
                means = f"{figure(game['means'][population])} and {figure(game['means'][paper['reference']])}"
                span = " ({:.2f} to {:.2f})".format(*own["intervals"]["fidelity"]) if own["intervals"] else ""
                scores.add_row(
                    label, means, f"{own['mean_gap']:.3f}", f"{own['ks']:.3f}", f"{own['fidelity']:.3f}{span}"
                )
                divergences.add_row(
                    label, *(figure(own[key]) for key in ("wasserstein", "jensen_shannon", "cohens_d", "spread_ratio"))
                )
        yield from (scores,) if brief else (scores, divergences)
        if trend:
            verdict = f"it {'rises' if trend['r'] > 0 else 'falls'}" if trend["p"] < 0.05 else "no trend is clear"
            yield (
                f"Fidelity against complexity, which is the paper's ranking of the games: {verdict} "
                f"(correlation r = {trend['r']:.3f}, p = {trend['p']:.2f})."
            )
    if paper["trend"]:
        keys = ("ks",) if brief else ("ks", "wasserstein", "jensen_shannon", "cohens_d")
        yield (
            f"These compare simulated players with each other, and not with people. {FIDELITY} Each player counts "
            "once: by their mean move over all rounds, their ultimatum offer, or what they first ask to keep in "
            "bargaining. Means are in the game's own units, and the gap between them is a share of the range."
        )
        yield " ".join([DISTANCES[key][1] for key in keys] + [_VARIETY] * (not brief))
    if paper["dilemma"] and not brief:
        yield " ".join(_dynamics(paper["dilemma"]))


def _dynamics(dilemma: Json) -> Iterator[str]:
    for population, own in dilemma.items():
        converged = f"converge in round {own['convergence_round']}" if own["convergence_round"] else "do not converge"
        accuracy = f", with a belief accuracy of {own['belief_accuracy']:.3f}" if own["belief_accuracy"] else ""
        yield f"In the dilemma, {population} players {converged}{accuracy}."
    yield CONVERGENCE
    if any(len(set(own.get("moves", ()))) > 1 for own in dilemma.values()):
        yield "Few matches last to the late rounds, so that level, and the round with it, is largely chance."
    if any(own["belief_accuracy"] for own in dilemma.values()):
        yield ACCURACY
