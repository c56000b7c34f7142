"""Write the synthetic sample subreddit: `python scripts/make_sample.py mesa_gabm/reddit/sample`.

No person wrote these items. They are assembled at random from model-written phrases.
"""

import gzip
import json
import sys
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from typing import Any

from mesa_gabm.reddit.data.names import name_hash

SUBREDDIT = "SyntheticGardening"
START = datetime(2024, 5, 6, tzinfo=UTC).timestamp()
DAYS = 28
HOUR, DAY = 3600, 86400
VISITS_A_DAY = 48
NEWCOMER_SHARE = 0.2
HOURLY_WEIGHTS = [2, 1, 1, 1, 1, 2, 3, 5, 6, 6, 5, 5, 6, 5, 5, 5, 6, 8, 9, 9, 8, 6, 4, 3]

PLANTS = ["tomatoes", "beans", "roses", "carrots", "peppers", "strawberries", "onions", "dahlias", "peas"]
PLACES = ["on my balcony", "in a raised bed", "in heavy clay", "in the greenhouse", "along a north wall"]
# A title, the trouble that the post describes, and the advice that it draws.
TOPICS = [
    ("Why are my {plant} turning yellow?", "The lower leaves went yellow within a week.", [
        "Yellow leaves on {plant} usually mean too much water.",
        "Give them a liquid feed and wait ten days.",
        "Lift one and look at the roots, which should be white.",
    ]),
    ("Slugs ate my {plant} again", "Half the row was gone by morning.", [
        "Go out with a torch after dark and pick them off.",
        "Copper tape never saved my {plant}, but a pond with frogs did.",
        "Water in the morning so the soil is dry at night.",
    ]),
    ("How often should I water {plant}?", "They droop every afternoon and perk up by dusk.", [
        "One deep soak a week beats a splash every day.",
        "A thick mulch halved the watering for my {plant}.",
        "Push a finger into the soil and water only if it is dry.",
    ]),
    ("Too late to start {plant}?", "A cold spring put me a month behind.", [
        "Late {plant} catch up quickly once the soil is warm.",
        "Buy young plants this year and sow earlier next time.",
        "Count back from your first frost before you decide.",
    ]),
    ("My first good year with {plant}", "After three failures they finally look healthy.", [
        "Well done, {plant} took me years to get right.",
        "Write down what you did before you forget.",
        "Please tell us which variety that is.",
    ]),
    ("Best compost for {plant}?", "The cheap bags are full of twigs and dry out fast.", [
        "Leaf mould costs nothing and {plant} love it.",
        "Mix the cheap stuff with rotted manure.",
        "I sieve my own heap and have not bought a bag since.",
    ]),
]  # fmt: skip
CLOSINGS = ["Any advice is welcome.", "What would you do?", "This is only my second season.", "Is that normal?"]
ASIDES = ["Mine grow {place}.", "It worked for me last summer.", "Good luck!", "My neighbour swears by it."]
QUESTIONS = [
    "Thanks! Does that also work {place}?",
    "I tried that last year, and the {plant} did no better.",
    "Good to know. How long before I see a change?",
    "That makes sense, I will try it this weekend.",
]
FOLLOW_UPS = [
    "It should, though {plant} are slow to show it.",
    "Give it two weeks and report back.",
    "Then the soil may be the real problem. A cheap test kit will tell you.",
    "It depends on how much sun they get.",
]

Record = dict[str, Any]


class Sample:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.posts: list[Record] = []
        self.comments: list[Record] = []
        self._subjects: dict[str, tuple[str, list[str]]] = {}
        self._visitors: list[str] = []

    def grow(self) -> None:
        hours = self.random.choices(range(24), HOURLY_WEIGHTS, k=DAYS * VISITS_A_DAY)
        times = [START + self.random.randrange(DAYS) * DAY + (hour + self.random.random()) * HOUR for hour in hours]
        for time in sorted(times):
            is_new = not self._visitors or self.random.random() < NEWCOMER_SHARE
            # Returning users are drawn by their recent visits, so a few become regulars and others fade.
            author = (
                name_hash(f"gardener{len(self._visitors)}") if is_new else self.random.choice(self._visitors[-400:])
            )
            self._visitors.append(author)
            if not self.posts or self.random.random() < (0.5 if is_new else 0.08):
                self._post(author, time)
            else:
                self._join(author, time)

    def vote(self) -> None:
        """Scores have a long tail, rise with the size of the thread, and fall with depth."""
        sizes = Counter(comment["link_id"] for comment in self.comments)
        for record in (*self.posts, *self.comments):
            thread = record.get("link_id", f"t3_{record['id']}")
            reach = 1 if "title" in record else 0.3 if record["parent_id"] == thread else 0.1
            upvotes = int(reach * (1 + sizes[thread]) * self.random.lognormvariate(-0.5, 1.1))
            record["score"] = 1 + upvotes - (self.random.random() < 0.08)

    def _record(self, author: str, time: float) -> Record:
        number = len(self.posts) + len(self.comments)
        return {"id": f"s{number:05}", "subreddit": SUBREDDIT, "author": author, "created_utc": int(time)}

    def _post(self, author: str, time: float) -> None:
        plant, (title, trouble, advice) = self.random.choice(PLANTS), self.random.choice(TOPICS)
        text = f"I grow {plant} {self.random.choice(PLACES)}. {trouble} {self.random.choice(CLOSINGS)}"
        post = self._record(author, time) | {"title": title.format(plant=plant), "selftext": text}
        self._subjects[f"t3_{post['id']}"] = plant, advice
        self.posts.append(post)

    def _join(self, author: str, time: float) -> None:
        post = self.posts[-1 - min(int(self.random.expovariate(1 / 4)), len(self.posts) - 1)]
        thread = f"t3_{post['id']}"
        earlier = [c for c in self.comments if c["link_id"] == thread and c["created_utc"] < int(time)]
        parent = self.random.choice(earlier) if earlier and self.random.random() < 0.2 else post
        phrases = [*self.random.sample(self._subjects[thread][1], self.random.randint(1, 2))]
        phrases += self.random.sample(ASIDES, self.random.randint(0, 2))
        # The two authors may then go back and forth.
        for turn in range(12):
            if time >= START + DAYS * DAY or author == parent["author"]:
                return
            body = " ".join(phrases).format(plant=self._subjects[thread][0], place=self.random.choice(PLACES))
            parent_id = thread if parent is post else f"t1_{parent['id']}"
            comment = self._record(author, time) | {"link_id": thread, "parent_id": parent_id, "body": body}
            self.comments.append(comment)
            if self.random.random() > (0.35 if turn == 0 else 0.45):
                return
            author, parent = parent["author"], comment
            time += 60 + min(self.random.lognormvariate(7.3, 1.2), DAY)
            phrases = [self.random.choice(FOLLOW_UPS if turn % 2 else QUESTIONS)]


def main(folder: Path) -> None:
    sample = Sample(seed=1)
    sample.grow()
    sample.vote()
    for kind, records in (("submissions", sample.posts), ("comments", sample.comments)):
        lines = "".join(json.dumps(record) + "\n" for record in sorted(records, key=lambda r: r["created_utc"]))
        (folder / f"synthetic_{kind}.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
