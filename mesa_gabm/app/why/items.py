"""What a Reddit item is, in words, and the occasion on which it was made."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from mesa_gabm.app.why.occasion import Occasion
from mesa_gabm.core.tables import rows_of
from mesa_gabm.reddit.report.threads import byline
from mesa_gabm.reporting.blocks import Block, Conversation, Json, Message, excerpt
from mesa_gabm.runs import Run

NO_TEXT = (
    "This run has no language model, so its agents write no words. They still decide when to come, whether to post "
    "or comment, and what to reply to. For texts, run it with a language model."
)


def has_no_text(run: Run) -> bool:
    return not run.info.get("engine")


def occasion_of(run: Run, item_id: str) -> Occasion | None:
    """None for an item that no simulated user made."""
    return next(map(Occasion.of, rows_of(run.actions[run.actions["id"] == item_id])), None)


def _author(item: Json) -> str:
    return item["author"] or "a deleted account"


def name_of_thread(post: Json) -> str:
    return excerpt(post["title"], 60) if post["title"] else f"{_author(post)}'s post of {post['time']:%d %b, %H:%M}"


def deed(item: Json, by_id: pd.DataFrame, with_thread: bool = True) -> str:
    """What the author did, in a sentence."""
    if not item["depth"]:
        return "Started a new thread."
    parent, post = rows_of(by_id.loc[[item["parent_id"], item["thread_id"]]])
    whose = "their own" if parent["author"] == item["author"] and item["author"] else f"{_author(parent)}'s"
    what = f"Replied to {whose} {'comment' if parent['depth'] else 'post'}"
    if with_thread and post["title"]:
        return f"{what}{', under' if parent['depth'] else ''}: {name_of_thread(post)}"
    return f"{what}, under {name_of_thread(post)}." if with_thread and parent["depth"] else f"{what}."


def items_made(run: Run, occasion: Occasion) -> Iterator[Block]:
    """The occasion's items, each after the one that it replies to."""
    made, by_id = occasion.rows(run.actions)["id"], run.items.set_index("id", drop=False)
    if made.empty:
        yield "These decisions led to no post or comment."
    for item in rows_of(by_id.loc[made]):
        yield deed(item, by_id)
        shown = [*rows_of(by_id.loc[[item["parent_id"]] if item["depth"] else []]), item]
        yield Conversation([_message(one, depth) for depth, one in enumerate(shown)], 0)
    if len(made) and has_no_text(run):
        yield "Agents write no words in this run, which has no language model."
    if occasion.number is None:
        yield "This folder does not record which decision led to which item, so these are all of the agent's step."


def _message(item: dict[str, Any], depth: int) -> Message:
    return Message(byline(item), item["title"], item["text"] or "", depth, item["simulated"])
