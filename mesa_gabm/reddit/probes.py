"""Real contexts from before the cutoff, on which the Bayesian selector is calibrated."""

from mesa_gabm.reddit import prompts
from mesa_gabm.reddit.prompts import Prompts
from mesa_gabm.reddit.training import Training
from mesa_gabm.selection import Decision, Probes
from mesa_gabm.turns import KeyedRandom

_FEEDS = 1000
_PANEL = 3


def action_probes(training: Training, pages: Prompts, feed_length: int) -> Probes:
    """A user's history at the cutoff, with feeds from moments spread evenly over the training period."""

    def context(user: str, index: int) -> Decision:
        at = training.coverage.after(KeyedRandom.of("feed", index).uniform() * training.coverage.duration)
        page = pages.feed(
            pages.forum.history(user, training.cutoff), pages.forum.newest_posts(at, feed_length), at
        )
        return Decision("action", page.asking(prompts.ASK_ACTION), prompts.ACTIONS)

    # Drawn by action, so that the panel is like the users who act.
    authors = training.actions["author"].to_numpy()
    drawn = KeyedRandom.of("panel").generator().permutation(authors)
    return Probes(context, _FEEDS, panel=list(dict.fromkeys(drawn))[:_PANEL])
