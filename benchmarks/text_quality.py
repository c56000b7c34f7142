"""Write comments in the places of real ones, as a run would, and compare the two.

python benchmarks/text_quality.py DATA --cutoff 2021-11-16 --llm HuggingFaceTB/SmolLM2-360M --set max_tokens=28
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from mesa_gabm import GenerativeAgent, RedditModel
from mesa_gabm.backends.embedding import DEFAULT_EMBEDDINGS, embedder
from mesa_gabm.cli import options
from mesa_gabm.reddit.evaluation.comparison import real_forum
from mesa_gabm.reddit.evaluation.likeness import text_auc
from mesa_gabm.reddit.forum import Forum, Item, table_of
from mesa_gabm.reddit.text.tidying import copies
from mesa_gabm.reddit.text.writing import Writer
from mesa_gabm.reddit.times import WEEK
from mesa_gabm.turns import together


def real_comments(model: RedditModel) -> tuple[Forum, list[Item]]:
    forum = real_forum(model.trace, model.training, model.now + WEEK)
    later = (item for item in forum.items.values() if item.time >= model.now)
    return forum, [item for item in later if item.depth and item.text and forum.is_person(item.author)]


def rewritten(model: RedditModel, forum: Forum, comments: list[Item]) -> list[Item]:
    writing = replace(model.community.writing, forum=forum)
    turns = (
        writing.reply(
            item.author,
            forum.parent(item),
            "answer" if forum.is_answer(item) else "comment",
            Writer(GenerativeAgent(model, item.id)),
        )
        for item in comments
    )
    written = model.carry_out(together(turns))
    return [replace(item, text=words.text) for item, words in zip(comments, written, strict=True)]


def describe(comments: list[Item], forum: Forum, earlier: list[str], words: int) -> dict[str, float]:
    """Meaning is compared on the first `words`, with the parent and with the parents in other threads."""
    embed, texts = embedder(DEFAULT_EMBEDDINGS).embed, [item.text for item in comments]
    parents = [f"{parent.title or ''}\n{parent.text}".strip() for parent in map(forum.parent, comments)]
    near = np.array(embed([" ".join(text.split()[:words]) for text in texts])) @ np.array(embed(parents)).T
    threads = np.array([item.thread_id for item in comments])
    own, elsewhere = near.diagonal(), threads[:, None] != threads
    return {
        "similarity to the parent": own.mean(),
        "similarity to another": near[elsewhere].mean(),
        "share nearer to the parent": (own[:, None] > near)[elsewhere].mean(),
        "copies of the parent": sum(copies(text, [parent]) for text, parent in zip(texts, parents, strict=True)),
        "copies of a whole real text": len({text for text in texts if len(text.split()) > 4} & set(earlier)),
        "median words": np.median([len(text.split()) for text in texts]),
        "mean words": np.mean([len(text.split()) for text in texts]),
        "share with a question mark": np.mean(["?" in text for text in texts]),
    }


def report(model: RedditModel, count: int, words: int) -> list[Item]:
    forum, comments = real_comments(model)
    real, later = comments[:count], comments[count : 2 * count]
    simulated = rewritten(model, forum, real)
    earlier = model.training.items["text"].tolist()
    sides = {"simulated": simulated, "real": real}
    print(pd.DataFrame({name: describe(side, forum, earlier, words) for name, side in sides.items()}).round(2))
    print("AUC, as in metrics.json:", text_auc(table_of(simulated), table_of(real)))
    print(f"AUC on up to {words} words:", text_auc(table_of(simulated), table_of(real), words))
    print("AUC of the next real comments:", text_auc(table_of(later), table_of(real)))
    print("Drafts thrown out as copies:", model.counts["copied_texts_retried"], "|", model.usage)
    return simulated


def main(
    data: list[Path],
    cutoff: str = typer.Option(...),
    llm: str | None = None,
    comments: int = 100,
    words: int = 40,
    engine: options.Engine = None,
    assignments: options.Set = None,
) -> None:
    parameters = options.parameters(assignments, llm=llm, cutoff=cutoff)
    model = RedditModel(data, engine=options.engine_settings(engine), rng=0, **parameters)
    for item in report(model, comments, words)[:10]:
        print("-", item.text)


if __name__ == "__main__":
    typer.run(main)
