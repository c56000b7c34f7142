import bz2
import gzip
import lzma
import runpy
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from helpers import comment, post, write_records
from hypothesis import given
from hypothesis import strategies as st

from mesa_gabm import InputError, read_trace
from mesa_gabm.reddit import thread_graph
from mesa_gabm.reddit.data.archives import zstd
from mesa_gabm.reddit.data.names import hide_mentions, is_bot, name_hash
from mesa_gabm.reddit.data.trace import SAMPLE

T = 1_600_000_000
THREAD = [post("p", T), comment("a", "t3_p", T + 1), comment("b", "t1_a", T + 2, "ann"), comment("c", "t1_gone", T + 3)]
COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}


@pytest.fixture
def clean(tmp_path):
    return write_records(tmp_path / "clean.jsonl", THREAD)


def test_depths_follow_the_parents_and_stay_unknown_without_them(clean):
    assert read_trace(clean).items["depth"].tolist() == [0, 1, 2, pd.NA]


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_archives_give_the_same_items_and_a_truncated_one_is_refused(clean, suffix):
    archive = clean.with_suffix(f".{suffix}")
    halves = clean.read_bytes()[:100], clean.read_bytes()[100:]
    archive.write_bytes(b"".join(map(COMPRESSORS[suffix], halves)))
    assert read_trace(archive).digest == read_trace(clean).digest
    archive.write_bytes(archive.read_bytes()[:-5])
    with pytest.raises(InputError, match=f"clean.{suffix} cannot be read to its end"):
        read_trace(archive)


@pytest.mark.parametrize(
    "saved",
    [lambda b: b"\xef\xbb\xbf" + b, lambda b: b.replace(b"\n", b"\r\n\r\n"), lambda b: b.strip(), lambda b: b + b],
    ids=["byte-order mark", "CRLF and blank lines", "no last newline", "duplicates"],
)
def test_a_file_as_editors_save_it_gives_the_same_items(clean, saved):
    other = clean.with_name("other.jsonl")
    other.write_bytes(saved(clean.read_bytes()))
    assert read_trace(other).digest == read_trace(clean).digest


@given(st.permutations(THREAD), st.lists(st.integers(0, 3), min_size=4, max_size=4))
def test_order_and_the_spelling_of_times_do_not_matter(tmp_path_factory, records, forms):
    spellings = [str, float, lambda t: t * 1000, lambda t: pd.Timestamp(t, unit="s", tz="Asia/Tokyo").isoformat()]
    spelled = [r | {"created_utc": spellings[form](r["created_utc"])} for r, form in zip(records, forms, strict=True)]
    folder = tmp_path_factory.mktemp("forms")
    assert (
        read_trace(write_records(folder / "a", spelled)).digest
        == read_trace(write_records(folder / "b", THREAD)).digest
    )


def test_text_and_authors_are_cleaned_but_not_mistaken_for_missing(tmp_path):
    records = [
        post("p", T, "NA", selftext="[removed]"),
        comment("a", "t3_p", T + 1, "[deleted]", body="a &amp;lt; b &gt; c &copy;\u2028\ud83d"),
        comment("b", None, T + 2, "None", body="null"),
    ]
    items = read_trace(write_records(tmp_path / "a", records), keep_usernames=True).items
    assert items["author"].fillna("-").tolist() == ["NA", "-", "None"]
    assert items["text"].tolist() == ["", "a &lt; b > c &copy;\u2028?", "null"]
    assert items["depth"].tolist() == [0, 1, 1]


def test_usernames_become_pseudonyms_as_authors_and_in_mentions(tmp_path):
    records = [post("p", T, "Ann_Lee", selftext=r"Ask /u/ann\_lee, u/ANN_LEE or reddit.com/user/Ann_Lee about you/me.")]
    (item,) = read_trace(write_records(tmp_path / "a", records)).items.itertuples()
    assert item.text == f"Ask /u/{item.author}, u/{item.author} or reddit.com/user/{item.author} about you/me."
    assert "ann" not in item.author and hide_mentions(item.text) == item.text


@pytest.mark.parametrize(
    ("name", "bot"),
    [("AutoModerator", True), ("RemindMeBot", True), ("x-ModTeam", True), ("Talbot", False), ("i_robot", False)],
)
def test_bots_are_known_by_name_and_by_pseudonym(name, bot):
    assert is_bot(name) == is_bot(name_hash(name)) == bot


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"id": "x", "title": "t", "created_utc": 1600000000}', "line 5: the record has no field 'author'"),
        (b'{"id": "x", "title": "t", "author": "a", "created_utc": "01/02/2024"}', "line 5: '01/02/2024' is neither"),
        (b'{"id": "x", "tit', "line 5: expected one JSON record"),
        (b'{"id": "caf\xe9"}', "line 5: expected one JSON record a line, in UTF-8"),
        (b"[]", "line 5: expected one JSON record"),
    ],
)
def test_a_bad_record_is_refused_by_file_and_line(clean, line, cause):
    clean.write_bytes(clean.read_bytes() + line)
    with pytest.raises(InputError, match=f"clean.jsonl, {cause}"):
        read_trace(clean)


def test_profile_links_lose_their_names_too():
    assert "alice" not in hide_mentions(r"[me](/user/alice), r/u_alice, reddit.com/r/u\_alice/comments")
    assert hide_mentions("example.org/user/guide") == "example.org/user/guide"


def test_a_trace_with_real_names_is_used_only_on_request(clean):
    with pytest.raises(InputError, match="real usernames"):
        read_trace(read_trace(clean, keep_usernames=True))


def test_a_record_of_no_subreddit_is_not_taken_from_a_mixed_file(tmp_path):
    records = [post("ad", T), post("p", T, subreddit="cats"), post("q", T, subreddit="dogs")]
    assert read_trace(write_records(tmp_path / "a", records), "cats").items["id"].tolist() == ["t3_p"]


def test_several_subreddits_need_a_choice(tmp_path):
    file = write_records(tmp_path / "a", [post("p", T, subreddit="Cats"), post("q", T, subreddit="dogs")])
    assert read_trace(file, "r/cats").items["id"].tolist() == ["t3_p"]
    with pytest.raises(InputError, match=r"several subreddits.*Cats \(1\), dogs \(1\)"):
        read_trace(file)
    with pytest.raises(InputError, match="nothing from r/birds"):
        read_trace(file, "birds")


def test_a_very_deep_thread_and_a_loop(tmp_path):
    chain = [comment(f"c{n}", f"t1_c{n - 1}" if n else "t3_p", T + n) for n in range(10_000)]
    items = read_trace(write_records(tmp_path / "a", [post("p", T), *chain, comment("x", "t1_x", T)])).items
    assert items["depth"].max() == 10_000 and items["depth"].isna().sum() == 1
    assert nx.shortest_path_length(thread_graph(items), "t3_p", "t1_c9999") == 10_000


def test_the_sample_is_what_its_script_makes(tmp_path):
    runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "make_sample.py"))["main"](tmp_path)
    assert read_trace(tmp_path).digest == read_trace(SAMPLE).digest
    assert read_trace().items["depth"].max() >= 5
