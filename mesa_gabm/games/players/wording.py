"""What players are told besides the game's own prompt: who they are, a framing, or other instructions."""

import io
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from mesa_gabm.core.delimited import decoded
from mesa_gabm.errors import InputError
from mesa_gabm.games.rules import Game
from mesa_gabm.selection import ActionSelector, Bayesian, Features, Opinion

Personas: TypeAlias = Sequence[str] | pd.DataFrame | str | os.PathLike[str]


@dataclass(frozen=True)
class Wording:
    """Probes and real cases keep the game's own prompt, so that no offset cancels what these words do."""

    personas: Sequence[str] = ()
    framing: str | None = None
    instructions: str | None = None

    @property
    def given(self) -> list[str]:
        return [name for name, value in vars(self).items() if value]

    def persona(self, number: int) -> str:
        return self.personas[number % len(self.personas)] if self.personas else ""

    def prompt(self, persona: str, game: Game, own: str) -> str:
        if self.instructions:
            _, gap, rest = own.partition("\n\n")
            if not gap:
                raise InputError(f"To take instructions, {game.name}'s prompt needs a blank line after its rules.")
            own = _filled(self.instructions, game) + gap + rest
        return "\n\n".join(filter(None, [persona, self.framing and _filled(self.framing, game), own]))

    def read_by(self, selector: ActionSelector) -> ActionSelector:
        """No real decision was made under these words, so the weight of the model's opinion can only be assumed."""
        if self.given and isinstance(selector, Bayesian) and selector.beta == "fit" and selector.signals is None:
            return replace(selector, signals=(Features(), Opinion(weight=1.0, reasoning=selector.reasoning)))
        return selector


def _filled(text: str, game: Game) -> str:
    """With each parameter's value in place of its name in braces."""

    def value(found: re.Match[str]) -> str:
        if found[1] not in type(game).model_fields:
            raise InputError(f"{found[0]} is no parameter of {game.name}.")
        own = getattr(game, found[1])
        return f"{own:g}" if isinstance(own, float) else str(own)

    return re.sub(r"\{(\w+)\}", value, text)


def read_personas(given: Personas | None) -> list[str]:
    """From texts, or from a table with a row a person."""
    if given is None:
        return []
    table = _table(Path(given).expanduser()) if isinstance(given, str | os.PathLike) else given
    personas = _described(table) if isinstance(table, pd.DataFrame) else table
    if not (isinstance(personas, list | tuple | pd.Series) and len(personas)):
        raise InputError("personas must be a list of texts, a DataFrame or a file, and hold at least one.")
    for number, persona in enumerate(personas, 1):
        if not (isinstance(persona, str) and persona.strip()):
            raise InputError(f"Persona {number} must be a text that is not empty, and is {persona!r}.")
    return [persona.strip() for persona in personas]


def _table(file: Path) -> pd.DataFrame:
    try:
        if file.suffix.lower() == ".parquet":
            return pd.read_parquet(file)
        text = io.StringIO(decoded(file.read_bytes())[0])
        delimiter = "\t" if file.suffix.lower() == ".tsv" else ","
        # With no header, pandas refuses a row that is too long, and does not take its first cell for an index.
        cells = pd.read_csv(text, sep=delimiter, header=None, dtype="str", keep_default_na=False)
        return cells[1:].set_axis(cells.iloc[0], axis="columns")
    except (OSError, ValueError) as error:
        raise InputError(f"The personas in {file.name} cannot be read as CSV or Parquet: {error}") from None


def _described(table: pd.DataFrame) -> list[str]:
    table = table.rename(columns=lambda name: str(name).strip())
    if own := [name for name in table if name.lower() == "persona"]:
        return table[own].iloc[:, 0].tolist()
    traits = (
        "; ".join(f"{name}: {value}" for name, value in zip(table, row, strict=True) if pd.notna(value) and value != "")
        for row in table.itertuples(index=False)
    )
    return [own and f"This is who you are. {own}." for own in traits]
