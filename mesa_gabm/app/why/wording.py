"""Decisions, options and signals in plain words."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from mesa_gabm.reddit.habits.activity import PROPOSALS_A_RETURN
from mesa_gabm.selection.selectors import OFFSETS

_DEPTHS = {"B": "directly", "C": "2 levels", "D": "3 or 4 levels", "E": "5 to 8 levels", "F": "9 or more levels"}


@dataclass(frozen=True)
class Wording:
    """One kind of decision as a question, with what each of its options means."""

    question: str
    option: Callable[[str], str] = str
    note: str = ""

    def answer(self, label: str) -> str:
        return capital(self.option(label))


def _meanings(**meanings: str) -> Callable[[str], str]:
    return lambda label: meanings.get(label, label)


def _numbered(text: str) -> Callable[[str], str]:
    return lambda label: text.format(int(label)) if label.isdecimal() else label


def _target(label: str) -> str:
    """The paper's set-up numbers the comments. The default one has a letter for each of `level_of`'s levels."""
    if label.isdecimal():
        return f"comment {int(label)} on the page" if int(label) else "the post itself"
    if depths := _DEPTHS.get(label):
        return f"a comment {depths} under the post"
    return "the post itself" if label == "A" else label


_REDDIT = {
    "visit": Wording(
        "Come back to the forum?",
        _meanings(visit="come back", skip="stay away for now"),
        f"Users who have been away get {PROPOSALS_A_RETURN} chances to come back for each return that is expected.",
    ),
    "action": Wording("Post or comment?", _meanings(post="start a new thread", comment="write a comment")),
    "reach": Wording("Look beyond the feed?", _meanings(these="stay with the feed", older="look at older posts")),
    "thread": Wording("Which thread?", _numbered("post {} in the feed")),
    "older_thread": Wording("Which older thread?", _numbered("post {} of the older ones")),
    "target": Wording("Reply to what?", _target),
    "answer": Wording("Answer a reply?", _meanings(answer="answer it", ignore="leave it unanswered")),
}
_SANCTIONS = "This is asked once for each set of others who gave about the same."
_GAMES = {
    "offer": Wording("How much to offer?", _numbered("offer {}")),
    "response": Wording("Accept the offer?"),
    "threshold": Wording("What is the least to accept?", _numbered("accept {} or more")),
    "cooperation": Wording("Cooperate or defect?"),
    "contribution": Wording("How much to contribute?", _numbered("contribute {}")),
    "guess": Wording("Which number to guess?", _numbered("guess {}")),
    "punishment": Wording("How many units of punishment?", _numbered("punish with {}"), _SANCTIONS),
    "reward": Wording("How many units of reward?", _numbered("reward with {}"), _SANCTIONS),
    "row": Wording("Which row to play?", "play {}".format),
    "column": Wording("Which column to play?", "play {}".format),
}
_SIGNALS = {
    "Features": "the facts of the situation",
    "Meaning": "what the texts say",
    "Opinion": "the language model's opinion",
    OFFSETS: "the offsets that keep the average at the rate",
}


def wording_of(domain: str, decision: str) -> Wording:
    """A decision of the user's own keeps its names."""
    if domain == "reddit" and decision in _REDDIT:
        return _REDDIT[decision]
    game, _, kind = decision.rpartition(" ")
    if domain == "games" and (known := _GAMES.get(kind)):
        return Wording(f"{capital(game.replace('-', ' '))}: {known.question}", known.option, known.note)
    return Wording(f"{capital(decision)}:")


def name_of_signal(label: str) -> str:
    return _SIGNALS.get(label, f"the signal \N{LEFT DOUBLE QUOTATION MARK}{label}\N{RIGHT DOUBLE QUOTATION MARK}")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def percent(chance: float) -> str:
    """Only what is impossible or certain reads as 0% or 100%."""
    if 0 < chance < 0.001:
        return "under 0.1%"
    if 0.999 < chance < 1:
        return "over 99.9%"
    return re.sub(r"\.0%", "%", f"{chance:.1%}")
