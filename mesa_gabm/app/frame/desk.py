"""What one browser has set and run. It lives in the server, so that a reload loses nothing."""

from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from mesa_gabm.app.forms.fields import GAMES_SHOWN, REDDIT
from mesa_gabm.app.forms.recipes import Recipe, recipe_of
from mesa_gabm.app.worker import Order, Worker
from mesa_gabm.errors import InputError

SAVED = "A saved run or study"
MODES = (REDDIT, GAMES_SHOWN, SAVED)
# A folder is made only once its settings have proved sound, so the disk cannot say which names are taken.
_taken: set[Path] = set()


@dataclass(eq=False)
class Attempt:
    """A run or a study, with the form as it stood when it began."""

    mode: str
    comparing: bool
    values: dict[str, Any]
    worker: Worker


@dataclass(eq=False)
class Desk:
    """The forms, and everything that was begun with them.

    Attributes:
        out: Where runs and studies are saved.
        folder: The saved one that is open.
        refusal: What is wrong with the form.
    """

    out: Path
    folder: str = ""
    mode: str = REDDIT
    comparing: bool = False
    refusal: str = ""
    attempts: list[Attempt] = field(default_factory=list)
    _values: dict[str, dict[str, Any]] = field(default_factory=dict)
    _shown: dict[tuple[str, bool], Attempt] = field(default_factory=dict)

    @property
    def values(self) -> dict[str, Any]:
        return self._values.get(self.mode, {})

    @property
    def shown(self) -> Attempt | None:
        return self._shown.get((self.mode, self.comparing))

    @property
    def is_current(self) -> bool:
        """Whether the form describes what is shown."""
        try:
            return self.shown is not None and self.shown.worker.recipe == self._recipe()
        except InputError:
            return False

    def look(self) -> object:
        """Differs whenever the page would."""
        at_work = self.shown and (self.shown.worker.state, self.shown.worker.progress)
        return self.mode, self.comparing, self.folder, self.refusal, self.values, self.shown, at_work

    def turn_to(self, mode: str, comparing: bool) -> None:
        self.mode, self.comparing, self.refusal = mode, comparing, ""

    def change(self, name: str, value: Any) -> None:
        # Consent is for one server.
        withdrawn = {"allow_remote": False} if name == "server" and value != self.values.get(name) else {}
        self._values[self.mode], self.refusal = self.values | {name: value} | withdrawn, ""

    def go(self, order: Order) -> None:
        """Go on with what the form describes, or begin it. Whatever else is under way waits or stops."""
        try:
            recipe = self._recipe()
        except InputError as fault:
            self.refusal = str(fault)
            return
        if self.shown is None or not self.is_current:
            self.reset()
            self.attempts.append(
                Attempt(self.mode, self.comparing, self.values, Worker(recipe, self._new_folder(recipe)))
            )
            self._shown[self.mode, self.comparing] = self.attempts[-1]
        for attempt in self._shown.values():
            if attempt is self.shown:
                attempt.values = self.values
                attempt.worker.give(order, recipe)
            else:
                attempt.worker.give(Order.PAUSE)

    def pause(self) -> None:
        if self.shown:
            self.shown.worker.give(Order.PAUSE)

    def reset(self) -> None:
        """Clear the page. What it showed stays in its folder and among the `earlier` ones."""
        self.refusal = ""
        if attempt := self._shown.pop((self.mode, self.comparing), None):
            attempt.worker.give(Order.STOP)

    def earlier(self) -> list[Attempt]:
        """Those of this form that got as far as a folder, the newest first."""
        own = (one for one in reversed(self.attempts) if (one.mode, one.comparing) == (self.mode, self.comparing))
        return [one for one in own if one.worker.state.folder and one is not self.shown]

    def bring_back(self, attempt: Attempt) -> None:
        """Show it again, with its settings."""
        if attempt is not self.shown:
            self.reset()
        self._shown[attempt.mode, attempt.comparing], self._values[attempt.mode] = attempt, attempt.values
        self.refusal = ""

    def _recipe(self) -> Recipe:
        return recipe_of(self.mode, self.comparing, self.values)

    def _new_folder(self, recipe: Recipe) -> Path:
        name = (
            f"{recipe.parameters.get('game', recipe.model)}{'-study' * self.comparing}-{datetime.now():%Y-%m-%d-%H%M}"
        )
        paths = (self.out / (name if number == 1 else f"{name}-{number}") for number in count(1))
        path = next(path for path in paths if path not in _taken and not path.exists())
        _taken.add(path)
        return path
