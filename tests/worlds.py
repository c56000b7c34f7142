"""Synthetic worlds whose truth is known. Nothing here comes from the package, so that they can judge it."""

import heapq
import math
import random
from dataclasses import dataclass
from itertools import count

HOUR, DAY = 3600, 86400
START = 1_600_041_600
TOPICS = {
    "money": ("stipend", "funding", "salary", "grants", "budget", "tuition", "loans", "rent"),
    "garden": ("tomato", "compost", "seedling", "shovel", "flower", "orchard", "soil", "weeds"),
    "music": ("violin", "concert", "melody", "guitar", "chorus", "rhythm", "piano", "drums"),
}
PLANTED_TOPIC = "money"


def shifted(chance, log_odds):
    return 1 / (1 + (1 / chance - 1) * math.exp(-log_odds))


@dataclass(frozen=True)
class Community:
    """A subreddit of people who are all alike. With no effect planted, every choice is blind to its context.

    Attributes:
        feed: Among so many of the newest posts, a commenter picks one.
        join_chance: That a visitor replies to a top-level comment, where there is one that they could join.
        own_thread: Planted log-odds of picking a thread that one started.
        answer_to_late: Planted log-odds of answering a reply, for each unit of log(1 + the minutes that it took).
        answer_to_topic: Planted log-odds of answering a reply about `PLANTED_TOPIC`.
        newcomers_a_day: Besides the `users`. Each visits once, and at most once more, from 3 to 16 days later.
        return_chance: That a newcomer makes that second visit.
        return_if_replied: Planted factor on that chance, for a newcomer who got a reply within a day.
    """

    users: int = 60
    days: int = 30
    visits_a_day: float = 1.0
    post_chance: float = 0.2
    feed: int = 10
    join_chance: float = 0.3
    answer_chance: float = 0.25
    hours_to_answer: float = 0.5
    own_thread: float = 0.0
    answer_to_late: float = 0.0
    answer_to_topic: float = 0.0
    newcomers_a_day: float = 0.0
    return_chance: float = 0.1
    return_if_replied: float = 1.0

    @property
    def end(self):
        return START + self.days * DAY

    def records(self, seed):
        """Posts and comments as Pushshift has them, in order of time."""
        return [item.record() for item in _History(self, seed).unfold()]


@dataclass(eq=False)
class _Item:
    id: str
    time: int
    author: str
    topic: str
    text: str
    parent: "_Item | None"

    @property
    def post(self):
        return self.parent.post if self.parent else self

    @property
    def fullname(self):
        return ("t1_" if self.parent else "t3_") + self.id

    def record(self):
        common = {"id": self.id, "created_utc": self.time, "author": self.author, "subreddit": "synthetic"}
        if not self.parent:
            return common | {"title": self.text, "selftext": ""}
        return common | {"link_id": self.post.fullname, "parent_id": self.parent.fullname, "body": self.text}


class _History:
    """A queue of events. Each is a method, which may write an item and schedule further events."""

    def __init__(self, community, seed):
        self.community, self.random = community, random.Random(seed)
        self.now, self.queue, self.order = START, [], count()
        self.items, self.posts, self.top_level = [], [], {}
        self.replied_to = set()

    def unfold(self):
        for number in range(self.community.users):
            self.plan_visit(f"person{number}")
        if self.community.newcomers_a_day:
            self.arrive()
        while self.queue and self.queue[0][0] < self.community.end:
            self.now, _, event, arguments = heapq.heappop(self.queue)
            event(*arguments)
        return self.items

    def schedule(self, mean_wait, event, *arguments):
        self.after(self.random.expovariate(1 / mean_wait), event, *arguments)

    def after(self, wait, event, *arguments):
        heapq.heappush(self.queue, (self.now + math.ceil(wait), next(self.order), event, arguments))

    def happens(self, chance):
        return self.random.random() < chance

    def plan_visit(self, user):
        self.schedule(DAY / self.community.visits_a_day, self.visit, user)

    def arrive(self):
        user = f"guest{len(self.items)}"
        self.act(user)
        self.after(DAY, self.make_up_mind, user)
        self.schedule(DAY / self.community.newcomers_a_day, self.arrive)

    def make_up_mind(self, user):
        factor = self.community.return_if_replied if user in self.replied_to else 1
        if self.happens(self.community.return_chance * factor):
            self.after(self.random.uniform(2 * DAY, 15 * DAY), self.act, user)

    def visit(self, user):
        self.act(user)
        self.plan_visit(user)

    def act(self, user):
        if self.happens(self.community.post_chance) or not self.posts:
            self.write(user, None)
        else:
            self.write(user, self.pick_target(user, self.pick_thread(user)))

    def pick_thread(self, user):
        feed = self.posts[-self.community.feed :]
        return self.random.choices(feed, [math.exp(self.community.own_thread * (p.author == user)) for p in feed])[0]

    def pick_target(self, user, post):
        # A comment on one's own post is a reply to oneself, which `notice` deals with.
        others = [comment for comment in self.top_level[post] if user not in (comment.author, post.author)]
        return self.random.choice(others) if others and self.happens(self.community.join_chance) else post

    def notice(self, user, reply):
        planted = self.community.answer_to_late * math.log1p((reply.time - reply.parent.time) / 60)
        planted += self.community.answer_to_topic * (reply.topic == PLANTED_TOPIC)
        if self.happens(shifted(self.community.answer_chance, planted)):
            self.write(user, reply)

    def write(self, user, parent):
        topic = self.random.choice(list(TOPICS))
        item = _Item(f"i{len(self.items)}", self.now, user, topic, text_about(topic, self.random), parent)
        self.items.append(item)
        if not parent:
            self.posts.append(item)
            self.top_level[item] = []
            return
        if not parent.parent:
            self.top_level[parent].append(item)
        if parent.author != user:
            self.replied_to.add(parent.author)
            self.schedule(self.community.hours_to_answer * HOUR, self.notice, parent.author, item)


def text_about(topic, generator):
    return " ".join(generator.choices(TOPICS[topic], k=8))


@dataclass(frozen=True)
class Shop:
    """Customers who buy or pass. A discount moves them by `discount` log-odds, and rain does not move them."""

    sales: int = 600
    customers: int = 100
    buy_chance: float = 0.3
    discount: float = 1.0
    share_discounted: float = 0.5

    def records(self, seed):
        generator, records = random.Random(seed), []
        for _ in range(self.sales):
            discounted, rain = generator.random() < self.share_discounted, generator.gauss(0, 1)
            bought = generator.random() < self.share_buying(discounted)
            customer = generator.randrange(self.customers)
            records.append({"customer": customer, "discounted": discounted, "rain": rain, "bought": bought})
        return records

    def share_buying(self, discounted):
        return shifted(self.buy_chance, self.discount * discounted)
