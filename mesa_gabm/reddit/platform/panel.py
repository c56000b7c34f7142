"""Reddit's users as respondents, whether or not they have acted in the run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from mesa_gabm.core.memory import Memories
from mesa_gabm.core.surveys import Respondent
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.text.budget import body_of
from mesa_gabm.reddit.text.pages import Pages, sections
from mesa_gabm.reddit.times import DAY
from mesa_gabm.reddit.training import Training

_HALF_LIFE = 7 * DAY


def users_by_activity(training: Training) -> list[str]:
    """Everybody who acted in the training period, with those first who did most, and did it lately."""
    actions = training.actions
    weights = 0.5 ** ((training.cutoff - actions["time"]) / _HALF_LIFE)
    return weights.groupby(actions["author"]).sum().sort_values(ascending=False, kind="stable").index.tolist()


class SurveyPages(Pages):
    def __init__(self, pages: Pages) -> None:
        # What a survey shortens must not show in the run's counts.
        super().__init__(pages.forum, replace(pages.layout, counts=Counter()))

    def respondent(self, history: Sequence[Item], memories: Memories | None) -> Respondent:
        """A user with that history at the cutoff, who has no memories until they first act."""
        self.layout.wait_for(thing for _, thing in memories or () if isinstance(thing, Item))
        return Respondent(sections(self._intro, self._history(history)), memories.lines(_text_of) if memories else ())


def _text_of(thing: object) -> str:
    return f"{thing.title or ''}\n{body_of(thing)}" if isinstance(thing, Item) else str(thing)
