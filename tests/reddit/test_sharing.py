"""What saves time and memory in a large subreddit must not show in any result."""

import math
import pickle

import networkx as nx
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from mesa_gabm.reddit.data import columns, read_trace, with_depths
from mesa_gabm.reddit.evaluation.comparison import real_forum
from mesa_gabm.reddit.evaluation.metrics import reciprocity
from mesa_gabm.reddit.evaluation.windows import Window
from mesa_gabm.reddit.forum import Forum, Item, items_of, table_of
from mesa_gabm.reddit.training import Training, before

POST = Item("t3_p", None, "t3_p", "ann", 1.7e9, "Title", "", 0)


def reply(name, parent, author, later):
    return Item(f"t1_{name}", parent.id, POST.id, author, POST.time + later, None, name, parent.depth + 1)


def test_what_one_forum_gains_shows_in_no_other_on_the_same_past():
    first = reply("a", POST, "bob", 10)
    training = Training(None, table_of([POST, first]), 0, POST.time + 20)
    one, other = Forum.of(training), Forum.of(training)
    for changed in (pickle.loads(pickle.dumps(one)), one):
        assert changed.comments_by_or_to("bob", POST.id, math.inf) == [first]
        changed.add(second := reply("b", POST, "bob", 30))
        changed.admit("a_bot")
        assert (
            changed.history("bob", math.inf) == changed.comments_by_or_to("bob", POST.id, math.inf) == [first, second]
        )
    for forum in (other, Forum.of(training)):
        assert forum.history("bob", math.inf) == forum.replies_to("ann", 0, math.inf) == [first]
        assert forum.comments(POST.id, math.inf) == forum.comments_by_or_to("bob", POST.id, math.inf) == [first]
        assert (forum.sizes([POST], math.inf), forum.is_person("a_bot")) == ([1], False)


def test_the_real_forum_knows_a_depth_that_only_a_late_parent_gives():
    parent = reply("late", POST, "bob", 30)
    trace = read_trace(table_of([POST, reply("early", parent, "cy", 10), parent]), keep_usernames=True)
    for cutoff in (POST.time + 5, POST.time + 20):
        training = Training(None, with_depths(before(trace.items, cutoff)), 0, cutoff)
        assert list(real_forum(trace, training, math.inf).items.values()) == items_of(trace.items)
    assert Forum.of(training).items["t1_early"].depth is None


def test_the_size_of_a_batch_changes_nothing(monkeypatch):
    table = table_of([POST, *(reply(f"c{number}", POST, f"name{number % 3}", number) for number in range(7))])
    whole = read_trace(table)
    digest = whole.digest
    monkeypatch.setattr(columns, "_BATCH", 3)
    in_batches = read_trace(table)
    pd.testing.assert_frame_equal(in_batches.items, whole.items)
    assert in_batches.digest == digest


@given(st.lists(st.none() | st.integers(0, 12), min_size=1, max_size=12))
def test_depths_are_distances_from_a_post_despite_gaps_and_circles(parents):
    names = {
        "id": list(map(str, range(len(parents)))),
        "parent_id": [one if one is None else str(one) for one in parents],
    }
    found = with_depths(pd.DataFrame(names | {"thread_id": "stated"}, dtype="str"))
    graph = nx.DiGraph([(parent, child) for child, parent in enumerate(parents) if parent is not None])
    expected = {}
    for post in (child for child, parent in enumerate(parents) if parent is None):
        graph.add_node(post)
        expected |= {child: (str(post), depth) for child, depth in nx.shortest_path_length(graph, post).items()}
    rows = list(zip(found["thread_id"], found["depth"].fillna(-1), strict=True))
    assert rows == [expected.get(child, ("stated", -1)) for child in range(len(parents))]


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abcd")), min_size=1, max_size=12))
def test_reciprocity_is_that_of_networkx(pairs):
    window = Window(pd.DataFrame(pairs, columns=["author", "parent_author"]).assign(parent_id="t3_p"), 0, 1)
    graph = nx.DiGraph([(one, other) for one, other in pairs if one != other])
    assert reciprocity(window) == (nx.overall_reciprocity(graph) if graph else None)
