"""A run's rules in words, and how a real experiment's differ."""

import re
from collections.abc import Iterator, Sequence

from mesa_gabm.games.report.terms import capitalised, terms_of
from mesa_gabm.games.rules import GAMES, Game
from mesa_gabm.games.rules.matrix import Matrix
from mesa_gabm.reporting.blocks import Json, Table, Words, new_table

# As `differences` words them, and as run folders keep them.
_DIFFERENCE = re.compile(r"(\w+) is (.+) here and was (.+)")
_POOLED = re.compile(r"(\d+) treatments are pooled")


def describe_rules(name: str, parameters: Json) -> Iterator[Words]:
    terms, game = terms_of(name), GAMES.get(name, Game)
    replaced = [old for new, old in game.replaces.items() if parameters.get(new) is not None]
    rules = "; ".join(
        f"{terms.parameter(key)} = {terms.value(key, value)}"
        for key, value in parameters.items()
        if value is not None and value is not False and key not in replaced
    )
    if text := " ".join(filter(None, [terms.gist, rules and f"The run starts with these rules: {rules}."])):
        yield text
    if game is Matrix:
        table = new_table("", "Column plays A", "Column plays B", title="Points for the row and the column player")
        for label, own, other in zip("AB", *Matrix.check(parameters).matrices, strict=True):
            table.add_row(f"Row plays {label}", *(f"{a:g} and {b:g}" for a, b in zip(own, other, strict=True)))
        yield table


def describe_differences(name: str, differences: Sequence[str]) -> Iterator[Words]:
    """Nothing if the experiment had the run's rules."""
    if not differences:
        return
    terms, table = terms_of(name), Table(("Rule", "This run", "The experiment"), "Where the rules differ")
    notes = ["Extrapolation: these people did not play by the run's rules, so a gap need not be an error."]
    for line in differences:
        if found := _DIFFERENCE.fullmatch(line):
            key, *values = found.groups()
            table.add_row(capitalised(terms.parameter(key)), *(terms.value(key, value) for value in values))
        else:
            notes.append(
                capitalised(_POOLED.sub(r"They played \1 versions of the game, which are taken together", line)) + "."
            )
    yield " ".join(notes)
    if table.rows:
        yield table


def their_rules(name: str, differences: Sequence[str]) -> str:
    """An experiment's side of the differences, for a table's cell."""
    terms = terms_of(name)

    def theirs(found: re.Match[str]) -> str:
        return f"{terms.parameter(found[1])} = {terms.value(found[1], found[3])}"

    lines = (line.replace("the rates are those of", "people played") for line in differences)
    return "; ".join(_DIFFERENCE.sub(theirs, _POOLED.sub(r"\1 versions were played", line)) for line in lines)
