"""Reddit data as scrapers, Reddit's own API and spreadsheets save it."""

import gzip
import json
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest
from helpers import FakeBackend, command, comment, post, sample_records, write_records

from mesa_gabm import InputError, RedditModel, read_trace
from mesa_gabm.reddit.report.importing import cautions, describe_trace, imported_table

CASES = Path(__file__).parent / "cases"
T = 1_600_000_000
THREAD = [post("p", T), comment("a", "t3_p", T + 1), comment("b", "t1_a", T + 2), comment("c", "t3_p", T + 3)]
TREE = {"t3_p": 0, "t1_a": 1, "t1_b": 2, "t1_c": 1}


def saved(path, value):
    path.write_text(json.dumps(value, indent=2))
    return path


def column(name, data, **arguments):
    items = read_trace(data, **arguments).items
    return dict(zip(items["id"], items[name].astype(object).where(items[name].notna(), None), strict=True))


def without(record, *names):
    return {name: value for name, value in record.items() if name not in names}


@pytest.mark.parametrize(
    ("case", "posts", "comments", "depth", "more"),
    [
        ("thread-per-file", 2, 9, 1.78, {"Authors": 4, "Greatest depth": 3}),
        ("nested-comments-dropped", 2, 10, 1.9, {"Authors": 5, "Greatest depth": 4, "Records read": 12}),
        ("undated-comment", 2, 7, 1.71, {"Dropped: comments with no time": 1}),
        ("urs-thread", 1, 7, 1.71, {"Authors": 4, "Items by deleted accounts": 1, "Greatest depth": 3}),
        ("reddit-listing", 1, 5, 1.8, {"Authors": 5, "Comments that were not downloaded": 4, "Records read": 6}),
        ("apify-export", 2, 7, 1.57, {"Authors": 5, "Dropped: neither posts nor comments": 1}),
        ("apify-two-communities", 2, 5, 1.4, {"Dropped: of other subreddits": 4}),
        ("removed-posts", 6, 5, 1.2, {"Posts removed or deleted, and emptied": 3}),
        ("day-first-dates", 3, 6, 1.67, {"First item": "2024-03-11 10:24 UTC", "Last item": "2024-03-13 11:01 UTC"}),
        ("excel-cp1252/reddit.csv", 2, 5, 1.6, {}),
        ("excel-utf16/reddit.txt", 2, 5, 1.6, {}),
    ],
)
def test_each_kind_of_file_gives_its_counts(case, posts, comments, depth, more):
    trace = read_trace(CASES / case, "WindowHerbs" if "two" in case else None)
    found = describe_trace(trace)
    assert (found["Posts"], found["Comments"], round(found["Mean depth"], 2)) == (posts, comments, depth)
    assert {name: found.get(name) for name in more} == more and trace.subreddit == "WindowHerbs"
    assert read_trace(imported_table(trace)).digest == trace.digest


P, A, B, C = (without(record, "parent_id", "link_id") for record in THREAD)
REPLIES = [A | {"replies": [B]}, C]
NESTINGS = {
    "no parents": P | {"comments": REPLIES},
    "other names": P | {"discussion": {"top": [A | {"children": [B]}, C]}},
    "one list with parents": P | {"comments": THREAD[1:]},
    "every parent the post": P | {"comments": [A | {"replies": [B | {"parent_id": "t3_p"}]}, C]},
    "beside the post": {"comments": REPLIES, "submission": P},
    "each beside its replies": {"post": P, "comments": [{"comment": A, "replies": [{"comment": B}]}, {"comment": C}]},
    "under the post's id": [P, {"post_id": "p", "comments": REPLIES}],
    "by id": {"p": P | {"comments": {"a": A | {"replies": {"b": B}}, "c": C}}},
    "pairs": [[P, THREAD[1:]]],
    "the post in each comment": [record | {"submission": P} for record in THREAD[1:]],
    "authors as records": P | {"author": {"name": "ann", "id": "x", "created_utc": T}, "comments": REPLIES},
    "a crosspost, a poll and an award": P
    | {
        "comments": REPLIES,
        "crosspost_parent_list": [post("q", T - 9, subreddit="other")],
        "collections": [post("r", T - 9)],
        "poll_data": {"options": [{"id": "1", "text": "Yes"}]},
        "all_awardings": [{"id": "gid_1", "name": "Gold", "description": "Shiny"}],
    },
}


@pytest.mark.parametrize("nesting", NESTINGS)
def test_nested_items_are_read_where_the_nesting_puts_them(tmp_path, nesting):
    saved(tmp_path / "a.json", NESTINGS[nesting])
    assert read_trace(tmp_path).digest == read_trace(pd.DataFrame(THREAD)).digest


@pytest.mark.parametrize("form", ["frame", "parquet", "csv"])
def test_comments_nested_in_a_tables_cell(tmp_path, form):
    table = pd.DataFrame([NESTINGS["no parents"]])
    if form != "frame":
        getattr(table, f"to_{form}")(table := tmp_path / f"a.{form}")
    assert column("depth", table) == TREE


def test_nested_comments_without_ids_get_some_and_an_unknown_parent_is_not_guessed(tmp_path):
    nameless = [without(A, "id") | {"replies": [without(B, "id")]}, without(C, "id")]
    assert list(column("depth", saved(tmp_path / "a.json", P | {"comments": nameless})).values()) == [0, 1, 2, 1]
    with pytest.raises(InputError, match="record 1: a comment has no parent_id"):
        read_trace(saved(tmp_path / "b.json", P | {"comments": [A | {"depth": 1}, B | {"depth": 2}]}))


@pytest.mark.parametrize(
    ("record", "field"),
    [({"id": "p", "title": "T", "comments": THREAD[1:]}, "author"), (P | {"comments": [without(A, "body")]}, "body")],
)
def test_a_nested_item_that_lacks_a_field_is_not_passed_over(tmp_path, record, field):
    with pytest.raises(InputError, match=f"no field '{field}'"):
        read_trace(saved(tmp_path / "a.json", record))


def test_nested_comments_follow_their_posts_subreddit(tmp_path):
    other = post("q", T, subreddit="dogs", comments=[A | {"id": "z"}])
    file = write_records(tmp_path / "a.jsonl", [other, P | {"subreddit": "cats", "comments": REPLIES}])
    assert column("depth", file, subreddit="cats") == TREE


def test_a_document_that_is_cut_short_is_refused(tmp_path):
    file = saved(tmp_path / "a.json", NESTINGS["no parents"])
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"a\.json cannot be read to its end.*line"):
        read_trace(tmp_path)


def test_stubs_count_once_and_not_when_another_file_fills_them(tmp_path):
    listing = CASES / "reddit-listing" / "thread.json"
    (tmp_path / "again.json").write_bytes(listing.read_bytes())
    write_records(tmp_path / "more.jsonl", [comment("zmor4dd", "t1_zxkc2hd", T, thread="t3_1gjt8gf")])
    assert read_trace([listing, tmp_path]).counts == {"Comments that were not downloaded": 3}


def test_apifys_communities_need_a_choice_as_json_and_as_csv(tmp_path):
    (file,) = (CASES / "apify-two-communities").iterdir()
    pd.DataFrame(json.loads(file.read_text())).to_csv(table := tmp_path / "a.csv")
    for data in (file, table):
        with pytest.raises(InputError, match=r"WindowHerbs \(7\), BalconyBeans \(4\)"):
            read_trace(data, columns={"created_utc": "createdAt"})
    assert read_trace(table, "BalconyBeans").digest == read_trace(file, "BalconyBeans").digest


def test_an_item_with_no_time_is_dropped_but_not_most_of_them(tmp_path):
    undated = [without(comment("x", "t3_p", T), "created_utc"), comment("y", "t3_p", ""), comment("z", "t3_p", 0)]
    for data in (write_records(tmp_path / "a", THREAD + undated), pd.DataFrame(THREAD + undated)):
        assert column("depth", data) == TREE and read_trace(data).dropped == {"comments with no time": 3}
    with pytest.raises(InputError, match=r"line 2.*3 of 3 comments.*--column created_utc"):
        read_trace(write_records(tmp_path / "b", THREAD[:1] + undated))


def test_what_was_taken_away_is_emptied_in_every_copy_and_keeps_its_replies(tmp_path):
    marked = [
        THREAD[0] | {"removed_by_category": "moderator", "url": "https://example.org"},
        THREAD[1] | {"_meta": {"was_deleted_later": True}},
        THREAD[2] | {"_meta": {"was_deleted_later": False, "was_initially_deleted": True}, "removed_by_category": None},
    ]
    pd.DataFrame(marked + THREAD).to_csv(tmp_path / "a.csv")
    for data in (
        write_records(tmp_path / "a", marked + THREAD),
        tmp_path / "a.csv",
        pd.json_normalize(marked + THREAD),
    ):
        assert list(column("text", data).values()) == ["", "", "Hi.", "Hi."]
        assert column("title", data)["t3_p"] == "" and column("depth", data) == TREE
        assert list(read_trace(data).counts.values()) == [1, 1]


def test_a_links_address_survives_import(tmp_path, monkeypatch):
    assert command(monkeypatch, "import", CASES / "link-posts", "--keep", "url", "--out", tmp_path / "a.parquet") == 0
    texts = column("text", tmp_path / "a.parquet")
    assert [texts[name] for name in ("t3_1ana4fc", "t3_1cyh3kc", "t3_1kyy1kh")] == [
        "https://example.org/guides/sowing-depth",
        "https://images.example.net/tray.jpg",
        "That compost wants a bigger pot.",
    ]


@pytest.mark.parametrize(
    ("url", "text", "expected"),
    [
        ("https://example.org/?a=1&amp;b=2", "Look.", "https://example.org/?a=1&b=2\n\nLook."),
        ("https://example.org", "[deleted]", ""),
        ("https://old.reddit.com/r/cats/comments/p/title/", "", ""),
        ("/r/dogs/comments/q/title/", "", "https://www.reddit.com/r/dogs/comments/q/title/"),
    ],
)
def test_only_an_address_that_leads_elsewhere_is_a_link(url, text, expected):
    trace = read_trace(pd.DataFrame([post("p", T, url=url, selftext=text)]))
    assert trace.items["text"].tolist() == [expected] and trace.subreddit != "dogs"


def test_agents_see_the_link():
    records = [r | {"selftext": "", "url": "https://example.org/a"} if "title" in r else r for r in sample_records()]
    RedditModel(pd.DataFrame(records), llm=(engine := FakeBackend()), hours=4, max_probes=2, rng=1).run_model()
    assert any("https://example.org/a" in request.prompt for request in engine.requests)


def dated(*times):
    return pd.DataFrame([post(f"p{time}".encode().hex(), time) for time in times])


@pytest.mark.parametrize(
    "spelling",
    ["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%y %H:%M", "%d-%m-%Y %H:%M:%S", "%B %d, %Y %H:%M UTC", "%c"],
)
def test_a_column_of_dates_shows_its_order(spelling):
    times = pd.to_datetime(["2024-03-01 09:24", "2024-03-02 15:00", "2024-03-13 00:05"])
    assert read_trace(dated(*times.strftime(spelling))).items["time"].tolist() == [time.timestamp() for time in times]


@pytest.mark.parametrize(
    "times",
    [("01/03/2024", "02/03/2024"), ("01/03/2024", "13/03/2024", "03/14/2024"), ("24/03/01", "24/03/02", "24/03/13")],
)
def test_dates_that_fit_either_order_are_refused(times):
    with pytest.raises(InputError, match=r"row 1.*day-first"):
        read_trace(dated(*times))


def test_a_file_with_unclear_dates_follows_the_others_and_says_so():
    trace = read_trace([dated("01/03/2024 10:00"), dated("13/03/2024 10:00")])
    assert describe_trace(trace)["First item"].startswith("2024-03-01") and "day first" in cautions(trace)[0]


def test_a_space_after_each_comma_is_no_part_of_a_text(tmp_path):
    (file := tmp_path / "a.csv").write_text(f'id, title, author, created_utc\np, "One, two", ann, {T}\n')
    assert column("title", file) == {"t3_p": "One, two"}


def test_windows_text_is_read_with_a_note():
    western, unicode = read_trace(CASES / "excel-cp1252"), read_trace(CASES / "excel-utf16")
    assert "The café\u2019s basil cost €3." in western.items["text"].tolist() and western.digest == unicode.digest
    assert any("Read as Windows-1252" in note for note in cautions(western))


@pytest.mark.parametrize(
    ("encoding", "text"), [("cp1252", "é€"), ("utf-8", "é\U0001f331"), ("utf-16", "é\U0001f331")], ids=ascii
)
def test_a_large_table_streams_in_any_encoding(tmp_path, encoding, text):
    others = f"q,dogs,ann,{T},{'x' * 2000}\r\n" * 25_000
    table = f"id,subreddit,author,created_utc,title\r\n{others}p,cats,ann,{T},{text * 300_000}\r\n"
    (file := tmp_path / "a.csv.gz").write_bytes(gzip.compress(table.encode(encoding), 1))
    tracemalloc.start()
    title = column("title", file, subreddit="cats", keep_usernames=True)["t3_p"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert title == text * 300_000 and peak < 0.8 * len(others)


def test_a_workbook_with_a_sheet_for_each_kind(tmp_path):
    table = pd.DataFrame(THREAD).assign(created_utc=lambda t: pd.to_datetime(t["created_utc"], unit="s"), author="NA")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["A scrape"]}).to_excel(book, sheet_name="Notes")
        table[:1].dropna(axis=1).to_excel(book, sheet_name="Posts", startrow=2, startcol=1)
        table[1:].dropna(axis=1).to_excel(book, sheet_name="Comments")
    assert read_trace(tmp_path).digest == read_trace(table).digest and "'Notes'" in cautions(read_trace(tmp_path))[0]


@pytest.mark.parametrize(("cell", "cause"), [(4e21, "number"), (pd.Timestamp("2024-03-01"), "date")])
def test_an_id_that_excel_has_changed_is_refused(tmp_path, cell, cause):
    pd.DataFrame([post(cell, T)]).to_excel(tmp_path / "a.xlsx", sheet_name="S")
    with pytest.raises(InputError, match=f"row 2 of the sheet 'S': an id was turned into the {cause}"):
        read_trace(tmp_path)
