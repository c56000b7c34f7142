"""Turn the source experiments into the shipped aggregate tables.

python scripts/make_human_tables.py SOURCE_FOLDER mesa_gabm/games/humans/shipped
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mesa_gabm.games import GAMES, read_humans
from mesa_gabm.games.humans.experiments import Experiment, experiments_in, treatments_of
from mesa_gabm.games.humans.tables import TABLE


class Source(NamedTuple):
    game: str
    file: str
    citation: str
    design: dict[str, Any]
    lengthen: Callable[[pd.DataFrame], pd.DataFrame]

    def table(self, folder: Path) -> pd.DataFrame:
        """The file as a long table, with its design in columns."""
        return self.lengthen(pd.read_csv(folder / self.file, dtype={"date": str})).assign(**self.design)


def _moblab(rows: pd.DataFrame) -> pd.DataFrame:
    first_valid = rows[(rows["propose"] >= 0) & (rows["accept"] >= 0)].drop_duplicates("UserID")
    return first_valid.rename(columns={"UserID": "subject", "propose": "proposer", "accept": "responder"}).drop(
        columns=["Role", "Round"]
    )


def _heffner(rows: pd.DataFrame) -> pd.DataFrame:
    # The file gives shares, which are read here as offers from a pie of 100.
    offers = (100 * (1 - rows["unfairness"])).round()
    return pd.DataFrame({"subject": rows["sub"], "round": rows["trial"], "offer": offers, "action": 1 - rows["choice"]})


SOURCES = {
    "dilemma": Source(
        "prisoners-dilemma",
        "pd_dalbo_frechette_2011.csv",
        "Dal Bó and Fréchette 2011, AER 101(1)",
        {"sucker": 12, "temptation": 50, "punishment": 25},
        lambda rows: rows.rename(
            columns={"id": "subject", "date": "session", "coop": "action", "r": "reward", "delta": "continuation"}
        ),
    ),
    "thresholds": Source(
        "ultimatum", "ultimatum_moblab_2024.csv", "Mei, Xie, Yuan and Jackson 2024, PNAS", {"pie": 100}, _moblab
    ),
    "responses": Source(
        "ultimatum",
        "ultimatum_heffner_2022.csv",
        "Heffner and FeldmanHall 2022, Nature Communications 13",
        {"pie": 100},
        _heffner,
    ),
    "contributions": Source(
        "public-goods",
        "public_goods_grandjean_2022.csv",
        "Grandjean et al. 2022",
        {"endowment": 20, "marginal_return": 0.6},
        lambda rows: rows,
    ),
    "guesses": Source(
        "beauty-contest",
        "beauty_bosch_domenech_2002.csv",
        "Nagel's laboratory sessions, in Bosch-Domènech, Montalvo, Nagel and Satorra 2002, AER 92(5)",
        {"p": 0.6667},
        lambda rows: rows[rows["treatment"] == 1].rename(
            columns={"case": "subject", "experiment": "group", "guess": "action"}
        ),
    ),
}


def experiments(source: Source, folder: Path) -> list[Experiment]:
    humans, game = read_humans(source.table(folder), source.game), GAMES[source.game]()
    treatments = treatments_of(humans, game)
    kinds = sorted({kind for _, plays in treatments for kind in plays["kind"]})
    return [one for kind in kinds for one in experiments_in(source.citation, treatments, game, kind, split=0)]


def bargaining(folder: Path) -> dict[str, Any]:
    row = pd.read_csv(folder / "published" / "bargaining_fu_2026.csv", index_col="treatment").loc["T1_human_human"]
    return {
        "source": "Fu, Hanaki and Wang 2026, arXiv:2608.01212",
        "design": {"pie": 100, "stages": 3, "delta": 0.6, "second_delta": 0.4},
        "figures": {
            "opening_offer": round(row["human_mean_opening_offer"] / 100, 4),
            "even_openings": round(row["human_openings_at_50"] / row["human_openings"], 4),
            "openings_accepted": row["human_accept_rate_of_openings"],
            "no_agreement": round(row["no_agreement"] / row["games"], 4),
        },
    }


def main(folder: Path, out: Path) -> None:
    tables: dict[str, list[Experiment]] = {}
    for source in SOURCES.values():
        tables.setdefault(source.game, []).extend(experiments(source, folder))
    for game, table in tables.items():
        lines = ",\n".join(json.dumps(one, ensure_ascii=False) for one in TABLE.dump_python(table, mode="json"))
        (out / f"{game}.json").write_text(f"[\n{lines}\n]\n", encoding="utf-8")
    (out / "bargaining.json").write_text(json.dumps(bargaining(folder), indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
