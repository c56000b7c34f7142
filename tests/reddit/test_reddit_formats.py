"""Every format, in the forms that users have, must give the same tree."""

import csv
import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest
from helpers import FakeBackend, command, comment, post, sample_records, write_records
from hypothesis import given
from hypothesis import strategies as st

from mesa_gabm import InputError, Moderator, RedditModel, RunFolder, read_trace
from mesa_gabm.reddit.data.archives import RECORD_LIMIT
from mesa_gabm.reddit.data.names import name_hash
from mesa_gabm.reddit.data.records import COLUMNS

T = 1_600_000_000
AWKWARD = 'a,b;c\t"d"\r\ne\rf\0g\x85h\u2028i'
THREAD = [
    post("1007046", T, "NA", selftext="null"),
    comment("4e21", "t3_1007046", T + 1, "null", "t3_1007046", body=AWKWARD),
    comment("123456", "t1_4e21", T + 2, "None", "t3_1007046", body="NA"),
    comment("hb98s0g", "t1_123456", T + 3, "[deleted]", "t3_1007046", body="None"),
    comment("d", "t1_hb98s0g", T + 4, "ann", "t3_1007046"),
    comment("orphan", "t1_gone", T + 5, "bob", "t3_1007046"),
    comment("own", "t1_own", T + 6, "bob", "t3_1007046"),
    comment("lost", "t3_absent", T + 7, "bob", "t3_absent"),
]


def as_csv(records, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for record in records for key in record)), **dialect)
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def save(path, text):
    path.write_bytes(text.encode())
    return path


WRITERS = {
    "ndjson": lambda folder, records: write_records(folder / "a.jsonl", records),
    "csv": lambda folder, records: save(folder / "a.csv", as_csv(records)),
    "frame": lambda folder, records: pd.DataFrame(records, dtype=object),
    "two tables": lambda folder, records: [
        save(folder / f"{kind}.csv", as_csv([r for r in records if ("title" in r) == kind])) for kind in (True, False)
    ],
}


def tree(data, **arguments):
    items = read_trace(data, **{"keep_usernames": True} | arguments).items[[*COLUMNS, "depth"]]
    return items.astype(object).where(items.notna(), None).to_numpy().tolist()


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    rows = tree(write_records(tmp_path_factory.mktemp("clean") / "a", THREAD))
    assert [row[-1] for row in rows] == [0, 1, 2, 3, 4, None, None, None]
    assert [row[3] for row in rows[:4]] == ["NA", "null", "None", None]
    assert [row[6] for row in rows[:4]] == ["null", AWKWARD, "NA", "None"]
    return rows


def respelled(field, spell):
    return lambda records: [r | {field: spell(r[field])} if field in r else r for r in records]


def mixed_times(records):
    def iso(time):
        return pd.Timestamp(time, unit="s", tz="America/New_York").isoformat(timespec="milliseconds")

    spellings = [str, float, iso, lambda t: t * 1000, lambda t: f"{pd.Timestamp(t, unit='s')} UTC", lambda t: f"{t},0"]
    return [r | {"created_utc": spellings[n % 6](r["created_utc"])} for n, r in enumerate(records)]


FORMS = {
    "as it is": list,
    "mixed times": mixed_times,
    "prefixed ids": lambda records: [r | {"id": ("t3_" if "title" in r else "t1_") + r["id"]} for r in records],
    "bare parents": lambda records: respelled("link_id", lambda i: i[3:])(
        respelled("parent_id", lambda i: i[3:])(records)
    ),
    "null parents": respelled("parent_id", lambda i: None if i.startswith("t3_") else i),
    "parents in base 10": respelled("parent_id", lambda i: i if i == "t1_gone" else int(i[3:], 36)),
    "ids as numbers": lambda records: respelled("id", lambda i: int(i) if i.isdigit() else i)(
        respelled("parent_id", lambda i: int(i[3:]) if i[3:].isdigit() else i)(records)
    ),
    "duplicates, backwards": lambda records: (records * 2)[::-1],
    "other letter case": lambda records: [
        {key.upper() if key != "title" else key: v for key, v in r.items()} for r in records
    ],
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_tree_in_each_format(tmp_path, expected, form, writer):
    assert tree(WRITERS[writer](tmp_path, FORMS[form](THREAD))) == expected


@pytest.mark.parametrize(
    "saved",
    [
        lambda: as_csv(THREAD, delimiter=";"),
        lambda: as_csv(THREAD, delimiter="\t", quoting=csv.QUOTE_ALL),
        lambda: "\ufeff" + as_csv(THREAD),
        lambda: "My export;;\r\n\r\n" + as_csv(THREAD, delimiter=";") + ";;;;\r\n\r\n",
        lambda: as_csv(THREAD).strip(),
        lambda: as_csv(THREAD, lineterminator="\r"),
        lambda: as_csv(THREAD) + as_csv(THREAD),
    ],
    ids=["semicolons", "tabs", "byte-order mark", "title and blank rows", "no last newline", "CR", "two files joined"],
)
def test_csv_as_spreadsheets_save_it(tmp_path, expected, saved):
    assert tree(save(tmp_path / "a.csv", saved())) == expected


def test_a_carriage_return_that_was_left_unquoted_stays_in_its_text(tmp_path):
    file = save(tmp_path / "a.csv", f"id,title,author,created_utc\np,one\rtwo,ann,{T}\n")
    assert read_trace(file).items["title"].tolist() == ["one\rtwo"]


def test_parquet_with_real_dates_and_compressed_csv(tmp_path, expected):
    table = pd.DataFrame(THREAD)
    table.assign(created_utc=pd.to_datetime(table["created_utc"], unit="s")).set_index("id").to_parquet(
        tmp_path / "a.parquet"
    )
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(as_csv(THREAD).encode()))
    assert tree(tmp_path / "a.parquet") == tree(tmp_path / "a.csv.gz") == expected


def test_a_table_with_each_comment_beside_its_post(tmp_path, expected):
    head = THREAD[0]
    shared = {
        "Post ID": head["id"],
        "Post Title": head["title"],
        "Post Text": "null",
        "Post Author": "NA",
        "Post Created": T,
    }
    rows = [
        shared
        | {
            "Comment ID": r["id"],
            "Parent": r["parent_id"],
            "Author": r["author"],
            "Comment": r["body"],
            "Date": r["created_utc"],
        }
        for r in THREAD[1:-1]
    ]
    assert tree(save(tmp_path / "a.csv", as_csv(rows))) == expected[:-1]


def test_threads_follow_from_the_parents_and_columns_can_be_named(tmp_path, expected):
    records = [{"who" if key == "author" else key: v for key, v in r.items() if key != "link_id"} for r in THREAD[:5]]
    assert tree(save(tmp_path / "a.csv", as_csv(records)), columns={"author": "Who"}) == expected[:5]


@pytest.mark.parametrize("old", [False, True])
def test_a_convokit_corpus(tmp_path, expected, old):
    keys = ("root", "reply_to", "user") if old else ("conversation_id", "reply-to", "speaker")
    utterances = [
        {"id": r["id"], "timestamp": r["created_utc"], "text": r.get("body", r.get("selftext")), "meta": {"score": 1}}
        | dict(
            zip(
                keys,
                (r.get("link_id", "t3_" + r["id"])[3:], r.get("parent_id", "")[3:] or None, r["author"]),
                strict=True,
            )
        )
        for r in THREAD
    ]
    write_records(tmp_path / "utterances.jsonl", utterances)
    about = {"title": THREAD[0]["title"]}
    save(tmp_path / "conversations.json", json.dumps({"1007046": about if old else {"meta": about}}))
    save(tmp_path / "speakers.json", json.dumps({"ann": {}}))
    assert tree(tmp_path) == expected


def test_redditextractors_tables(tmp_path):
    def url(thread):
        return f"https://www.reddit.com/r/cats/comments/{thread}/a_title/"

    row = {"": 1, "author": "ann", "date": "2020-09-13", "timestamp": T}
    threads = [row | {"url": url(thread), "title": "Don\x19t", "text": "", "comments": 3} for thread in "pq"]
    comments = [
        row | {"url": url(t), "comment": "Hi", "comment_id": path} for t in "pq" for path in ("1", "1_1", "11", "2_1")
    ]
    save(tmp_path / "threads.csv", as_csv(threads))
    save(tmp_path / "comments.csv", as_csv(comments))
    trace = read_trace(tmp_path)
    assert trace.subreddit == "cats" and set(trace.items["title"].dropna()) == {"Don\u2019t"}
    assert (
        trace.items.groupby("thread_id")["depth"].agg(lambda d: sorted(d.fillna(9))).tolist() == [[0, 1, 1, 2, 9]] * 2
    )
    assert trace.items["id"].str.fullmatch(r"t[13]_[0-9a-z]+").all()


@pytest.mark.parametrize(
    "author", [None, "", "[deleted]", "[Deleted]", "deleted", "[removed]", r"\[deleted\]", "[unknown]"]
)
@pytest.mark.parametrize("text", ["[deleted]", "[ Removed by Reddit ]", "[removed by moderator]", r"\[removed\]"])
def test_every_spelling_of_deletion(author, text):
    assert tree(pd.DataFrame([post("p", T, author, selftext=text)]))[0][3::3] == [None, ""]


def test_scores_as_spreadsheets_write_them():
    scores = ["1,234", "1.234", "1 234", "1234.0", "\N{MINUS SIGN}2", "(2)", "2-", "n/a"]
    table = pd.DataFrame([post(n, T + n, score=score) for n, score in enumerate(scores)])
    assert read_trace(table).items["score"].tolist() == [1234] * 4 + [-2] * 3 + [pd.NA]


ids = st.text("0123456789e", min_size=1, max_size=4)
texts = st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="&[") | st.sampled_from('\r\n\0",;\x85'), max_size=12
)


@given(st.data(), st.lists(ids, min_size=2, max_size=8, unique=True), st.sampled_from(list(WRITERS)), st.booleans())
def test_any_tree_with_any_text_comes_back_as_it_was_written(tmp_path_factory, data, names, writer, bare):
    records, depths = [post(names[0], T, selftext=data.draw(texts))], [0]
    for number, name in enumerate(names[1:], start=1):
        above = data.draw(st.integers(0, number - 1))
        parent = ("" if bare else "t1_" if above else "t3_") + names[above]
        records.append(comment(name, parent, T + number, thread=names[0], body=data.draw(texts)))
        depths.append(depths[above] + 1)
    rows = tree(WRITERS[writer](tmp_path_factory.mktemp("tree"), data.draw(st.permutations(records))))
    assert [row[-2:] for row in rows] == [
        [r.get("body", r.get("selftext")), d] for r, d in zip(records, depths, strict=True)
    ]


@given(st.integers(1, 400), st.sampled_from(["a.csv.gz", "a.parquet"]))
def test_a_file_cut_anywhere_is_refused(tmp_path_factory, missing, name):
    file = tmp_path_factory.mktemp("cut") / name
    pd.DataFrame(THREAD).to_parquet(file) if "parquet" in name else pd.DataFrame(THREAD).to_csv(file)
    file.write_bytes(file.read_bytes()[:-missing])
    with pytest.raises(InputError, match=name):
        read_trace(file)


HEAD = "id,title,created_utc,author\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"id,title,created_utc\np,T,{T}\n", "line 2: the table has no column 'author'"),
        (f"id,link_id,body,created_utc,author\nc,p,Hi,{T},ann\n", "no column 'parent_id'"),
        (f'{HEAD}p,"T\nT",{T},ann\nq,"T', "line 4: unexpected end of data"),
        (f"{HEAD}p,T,{T}", "line 2: the file ends in the middle of a row"),
        (f"{HEAD}p,T,T,{T},ann\n", "line 2: it has more cells"),
        (f"{HEAD}p,T,01/02/2024,ann\n", "line 2: '01/02/2024' is neither"),
        (f"{HEAD}p,T,1.6E+09,ann\n", "line 2: a spreadsheet has rounded the time"),
        (f"{HEAD}4.00E+21,T,{T},ann\n", "line 2: an id was turned into the number"),
        ("id,ID,title\n1,2,3\n", "two columns named 'id'"),
        ("", "is empty"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"a.csv.*{cause}"):
        read_trace(save(tmp_path / "a.csv", text))


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_record_past_the_limit_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=f"{name}, line 2: the record is past the limit of 16 MB"):
        read_trace(save(tmp_path / name, "\n" + "x" * (RECORD_LIMIT + 1)))


def test_row_numbers_do_not_pass_for_ids():
    with pytest.raises(InputError, match="3 ids, such as t3_0, each belong to items of different times"):
        read_trace([pd.DataFrame([post(n, T + day * 86400) for n in range(3)]) for day in range(2)])


def test_a_folders_other_files_and_runs_are_not_read(tmp_path, expected):
    write_records(tmp_path / "a.jsonl", THREAD)
    others = [save(tmp_path / "codes.csv", "code,meaning\n1,yes\n"), save(tmp_path / "more.zip", "")]
    folder, model = RunFolder(tmp_path / "run"), RedditModel(llm="none", hours=3, rng=1)
    folder.attach(model)
    model.run_model()
    folder.save(model)
    assert tree(tmp_path) == expected and list(read_trace(tmp_path).ignored_files) == others


def test_import_filters_counts_hides_names_and_reads_back_the_same(tmp_path, monkeypatch, capsys):
    extra = {"subreddit": "Cats", "score": 3, "link_author": "Ann_Lee", "flair": "ask u/Ann_Lee"}
    wanted = [r | extra for r in [*THREAD, post("q", T + 8, "Ann_Lee", selftext=r"&amp;lt; u/ann\_lee")]]
    others = [post("r", T, subreddit="dogs"), post("s", T - 1, subreddit="Cats"), post("ad", T), wanted[0]]
    dump, out = write_records(tmp_path / "RS", wanted + others), tmp_path / "cats.parquet"
    words = [
        "import",
        dump,
        "--subreddit",
        "r/cats",
        "--since",
        T,
        "--keep",
        "link_author",
        "--keep",
        "flair",
        "--out",
        out,
    ]
    assert command(monkeypatch, *words) == command(monkeypatch, *words) == 0
    printed = " ".join(capsys.readouterr().out.split())
    reasons = [
        "read 13",
        "other subreddits 1",
        "no subreddit 1",
        "the dates 1",
        "other records 1",
        "Not enough",
        "named None",
    ]
    assert [reason for reason in reasons if reason not in printed] == []
    table = pd.read_parquet(out)
    assert list(table) == [*COLUMNS, "score", "link_author", "flair"] and str(table["time"].dt.tz) == "UTC"
    assert "lee" not in table.to_csv().lower() and table["text"].iloc[-1] == f"&lt; u/{table['author'].iloc[-1]}"
    assert read_trace(out).digest == read_trace(table).digest == read_trace(dump, "cats", since=T).digest
    assert "holds other data" in command(monkeypatch, "import", dump, "--subreddit", "dogs", "--out", out)
    assert pd.read_parquet(out).equals(table)


def test_real_names_reach_no_prompt_and_no_file(tmp_path):
    named = [r | {"author": r["author"].replace("user_", "name_")} for r in sample_records()]
    records = [r | {"body": rf"Ask u/{r['author']} or /u/secret\_name"} if "body" in r else r for r in named]
    engine = FakeBackend()
    model = RedditModel(write_records(tmp_path / "a", records), llm=engine, preset="paper", hours=4, rng=1)
    (folder := RunFolder(tmp_path / "run")).attach(model)
    model.run_model()
    run = folder.save(model)
    seen = " ".join([*(r.prompt for r in engine.requests), *(t.to_csv() for t in run.tables.values()), str(run.info)])
    names = {r["author"] for r in records} - {"[deleted]"} | {"secret"}
    assert "Ask u/user_" in seen and [name for name in names if name in seen] == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda r: r | {"created_utc": r["created_utc"] // 86400 * 86400}, "no times of day"),
        (lambda r: r | {"id": "x" + r["id"]} if "title" in r else r, "Only 0% of the comments have their post"),
    ],
)
def test_data_that_would_give_wrong_rates_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        RedditModel(pd.DataFrame(map(change, sample_records())), llm="none")


def test_a_thread_10000_deep_is_imported_simulated_moderated_and_saved(tmp_path, monkeypatch):
    records = sample_records()
    start = int(pd.Timestamp("2024-06-01T12:00Z").timestamp())
    # Whether the last comment is answered in time is drawn by its reader's pseudonym.
    pair = name_hash("aaa"), name_hash("bbb")
    chain = [
        comment(f"z{n}", f"t1_z{n - 1}" if n else "t3_p", start + n, pair[n % 2], subreddit=records[0]["subreddit"])
        for n in range(10_000)
    ]
    file = write_records(tmp_path / "a", [*records, post("p", start - 1), *chain])
    assert command(monkeypatch, "import", file, "--out", tmp_path / "a.parquet") == 0
    arguments = {"cutoff": start + 10_000, "hours": 0.5, "max_probes": 2, "rng": 1}
    model = RedditModel(
        tmp_path / "a.parquet", llm=FakeBackend(), interventions=Moderator(at=0.25, share=1), **arguments
    )
    (folder := RunFolder(tmp_path / "run")).attach(model)
    model.run_model()
    run = folder.save(model)
    assert run.items["depth"].max() > 10_000 and len(run.thread_graph()) > 10_000


@pytest.mark.parametrize(
    ("folder", "posts", "comments", "threads", "depths"),
    [
        ("gradschool", 2777, 25912, 2777, (2.0, 18)),
        ("taoism", 100, 2010, 100, (3.6, 38)),
        ("formats/pushshift-monthly", 140, 3664, None, None),
        ("formats/pushshift-2013", 10, 100, 10, None),
        ("formats/convokit", 50, 1469, 50, None),
        ("formats/redditextractor", 0, 1500, 74, None),
    ],
)
def test_real_data_gives_its_published_counts(real_reddit, folder, posts, comments, threads, depths):
    items = read_trace(real_reddit / folder).items
    depth = items["depth"][items["parent_id"].notna()]
    assert (len(items) - len(depth), len(depth)) == (posts, comments)
    assert threads in (None, items["thread_id"].nunique())
    assert depths is None or (np.round(depth.mean(), 1), depth.max()) == depths


def test_real_data_without_authors_is_refused_by_the_columns_name(real_reddit):
    with pytest.raises(InputError, match="no column 'author'"):
        read_trace(real_reddit / "formats/csv-without-authors")


def test_an_old_pinned_post_does_not_deflate_taoisms_rates(real_reddit):
    model = RedditModel(real_reddit / "taoism", llm="none", hours=96, rng=0)
    model.run_model()
    for name in ("actions", "post_share", "mean_depth"):
        measure = model.metrics()["measures"][name]
        assert 0.7 * measure["training"]["low"] < measure["simulated"] < 1.3 * measure["training"]["high"]


POSTS = pd.DataFrame({"id": ["p"], "title": "T", "self_text": "S", "author": "ann", "created_utc": T})
COMMENTS = pd.DataFrame(
    {"post_id": "p", "comment_id": ["a", "b"], "parent_id": [None, "a"], "author": ["bob", "cy"], "body": "B"}
).assign(created_utc=[T + 1, T + 2])
WHOLE = [["t3_p", "ann", T, "S", 0], ["t1_a", "bob", T + 1, "B", 1], ["t1_b", "cy", T + 2, "B", 2]]


def outline(data, **arguments):
    return [[row[index] for index in (0, 3, 4, 6, 7)] for row in tree(data, **arguments)]


@pytest.mark.parametrize(
    "table",
    [
        pd.concat([POSTS, COMMENTS]),
        POSTS.merge(COMMENTS, left_on="id", right_on="post_id", suffixes=("", "_comment")),
        POSTS.merge(COMMENTS, left_on="id", right_on="post_id", suffixes=("", "_comment")).drop(columns="post_id"),
        COMMENTS.merge(POSTS, left_on="post_id", right_on="id", suffixes=("", "_post")),
        [POSTS, COMMENTS.assign(post_title="T", _id="x")],
        [POSTS, COMMENTS.drop(columns="created_utc").assign(date="2020/9/13", time=["12:26:41", "12:26:42"])],
        [
            COMMENTS.rename(columns={"comment_id": "id", "body": "text"}),
            POSTS.drop(columns="title").assign(post_id="p", parent_id=None),
        ],
    ],
    ids=["stacked", "joined", "joined by id alone", "joined from the comments", "titles", "date and time", "no title"],
)
def test_tables_as_pandas_users_combine_them(tmp_path, table):
    assert outline(table) == WHOLE
    if isinstance(table, pd.DataFrame):
        assert outline(save(tmp_path / "a.csv", table.to_csv())) == WHOLE
        assert outline(save(tmp_path / "a.json", table.to_json(orient="records", indent=2))) == WHOLE


def test_a_comment_never_takes_its_posts_author():
    table = POSTS.merge(
        COMMENTS.rename(columns={"author": "who"}), left_on="id", right_on="post_id", suffixes=("", "_comment")
    )
    with pytest.raises(InputError, match="no column 'comment_author'"):
        read_trace(table)
    assert outline(table, columns={"comment_author": "who"}) == WHOLE
    with pytest.raises(InputError, match="no column 'nope'"):
        read_trace([POSTS, COMMENTS], columns={"selftext": "nope"})


def test_comments_and_partitions_follow_their_subreddit(tmp_path):
    posts = pd.concat([POSTS.assign(subreddit="A"), POSTS.assign(id="q", subreddit="B")])
    comments = pd.concat([COMMENTS, COMMENTS.assign(post_id="q", comment_id=["c", "d"], parent_id=None)])
    posts.to_parquet(tmp_path, partition_cols=["subreddit"])
    stacked = pd.concat([comments.assign(subreddit="NA"), posts])
    assert outline([comments, tmp_path], subreddit="a") == outline(stacked, subreddit="a") == WHOLE


def test_the_fullest_copy_wins_in_any_order():
    copies = [post("p", T, "[deleted]"), post("p", T + 50, title="[deleted by user]"), post("p", T + 50)]
    assert tree(pd.DataFrame(copies)) == tree(pd.DataFrame(copies[::-1])) == tree(pd.DataFrame(copies[2:]))


@pytest.mark.parametrize(
    "text",
    [
        "[Alice](https://www.reddit.com/user/Alice)",
        "/r/changemyview/wiki/user/Alice",
        "/message/compose/?subject=x&to=Alice",
        r"hi\nu/Alice and @Alice",
        "/u/**Alice** reddit.com%2Fuser%2FAlice",
        r"u/Alice_1, or alice\_1 as I call her",
    ],
)
def test_names_in_links_and_kept_columns_are_hidden(text):
    table = pd.DataFrame([post("p", T, selftext=text, who="Alice", author_fullname="t2_alice")])
    items = read_trace(table, columns={"author": "who"}, keep=["who", "author_fullname"]).items
    assert "alice" not in items.to_csv().lower() and read_trace(items).items["text"].equals(items["text"])
