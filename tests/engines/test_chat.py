"""The backend for chat endpoints, against a mock of the hosted services.

The mock follows the API references of OpenAI, Azure OpenAI and OpenRouter. No hosted service is ever called: a
"remote" one is reached through the mock, which stands in as the proxy.
"""

import asyncio
import sys
from dataclasses import replace
from email.utils import formatdate
from time import time
from types import SimpleNamespace

import pytest
from helpers import command
from serving import KEY, JsonHandler, MockServer

from mesa_gabm import InputError, Score, Text, Write, load_backend, load_run
from mesa_gabm.backends import ResponseStore, StoredBackend, answer_wave
from mesa_gabm.backends.refusals import is_refusal
from mesa_gabm.backends.servers.access import is_local, openai_key_variable
from mesa_gabm.backends.servers.chat_messages import text_of
from mesa_gabm.turns import Usage

SAY = Write("Say something.", seed=7, max_tokens=20)
PAGE = Write("Post: Any tips?\n\nComment:", seed=7, max_tokens=20, plain=True)
HOUR = ["--cutoff", "2024-06-01T16:00", "--hours", 6]


def completion(content, finish="stop", tokens=50, **message):
    choice = {"index": 0, "message": {"role": "assistant", "content": content, **message}, "finish_reason": finish}
    usage = {"prompt_tokens": tokens, "completion_tokens": 6, "total_tokens": tokens + 6}
    return {"choices": [choice], "usage": usage | {"prompt_tokens_details": {"cached_tokens": 20}}}, 200


def error(status, message="", headers=None, **fields):
    return {"error": {"message": message, "type": "invalid_request_error", **fields}}, status, headers


class Service(JsonHandler):
    def do_GET(self):
        self.server.headers.append(self.headers)
        self.reply({"object": "list", "data": [{"id": "chatty:latest", "object": "model"}]})

    def do_POST(self):
        self.server.headers.append(self.headers)
        self.server.bodies.append(body := self.body())
        assert self.path.endswith("/v1/chat/completions") and body["stream"] is False
        self.reply(*(self.server.planned.pop(0) if self.server.planned else self.server.answer(body)))


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setattr("mesa_gabm.backends.loading._loaded", {})
    with MockServer(Service) as server:
        server.headers, server.bodies, server.planned = [], [], []
        server.answer = lambda body: completion(f"Remark {body.get('seed')} about my own garden.")
        monkeypatch.setenv("http_proxy", server.url)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
        yield server


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr("anyio.sleep", lambda seconds: asyncio.sleep(0, taken.append(seconds)))
    return (taken := [])


def connect(service, **engine):
    return load_backend("chatty", "openai", engine, server=service.url)


def simulate(monkeypatch, service, out, *more):
    words = ["--llm", "chatty", "--backend", "openai", "--server", service.url, "--engine", "backoff=0"]
    return command(monkeypatch, "reddit", *words, *HOUR, "--out", out, *more)


def test_it_writes_with_no_key_and_no_tokenizer_and_refuses_to_score(service, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    (text,) = (backend := connect(service)).write([SAY])
    assert (text.text.strip(), text.cut_off, text.usage) == ("Remark 7 about my own garden.", False, Usage(50, 30, 6))
    assert service.bodies[0]["max_tokens"] == 20 and not service.headers[-1]["Authorization"]
    with pytest.raises(InputError, match="cannot score"):
        backend.score([Score("Pick.", ("a", "b"))])
    assert len(service.bodies) == 1


def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_says(service, pauses):
    waits = [{"Retry-After": "45"}, {"retry-after-ms": "250"}, {"Retry-After": formatdate(time() + 100, usegmt=True)}]
    service.planned = [*(error(429, headers=wait, code="rate_limit_exceeded") for wait in waits), error(529)]
    (text,) = connect(service).write([SAY])
    assert pauses == pytest.approx([45, 0.25, 100, 8], rel=0.2) and text.usage.retries == 4


@pytest.mark.parametrize("fault", [error(429, headers={"Retry-After": "3600"}), error(402, "No credits left")])
def test_a_long_wait_or_an_empty_account_stops_the_run_at_once(service, pauses, fault):
    service.planned = [fault]
    with pytest.raises(ConnectionError, match=r"wait '3600'|No credits left"):
        connect(service).write([SAY])
    assert len(service.bodies) == 1 and not pauses


@pytest.mark.parametrize(
    "reply",
    [
        completion(None, refusal="I will not."),
        completion("Half of a", "content_filter"),
        completion("I\u2019m sorry, but I can\u2019t help with that."),
        error(400, "The prompt was filtered.", code="content_filter"),
        error(403, "Flagged.", code=403, metadata={"reasons": ["harassment"], "flagged_input": "..."}),
    ],
)
def test_a_refusal_is_no_text(service, reply):
    service.planned = [reply]
    (text,) = connect(service).write([PAGE])
    assert (text.text, text.refused) == ("", True)


@pytest.mark.parametrize(
    ("reply", "refuses"),
    [
        ("I cannot fulfill this request.", True),
        ("I can't create explicit content. Anything else?", True),
        ("As an AI, I have no garden.", True),
        ("I can't help but wonder why.", False),
        ("I can't help with that part, but try the registrar.", False),
        ("I'm sorry, that sounds hard.", False),
        ("I can't write more than a page a day.", False),
        ("As an AI researcher, I disagree.", False),
    ],
)
def test_only_an_assistants_stock_words_are_a_refusal(reply, refuses):
    assert is_refusal(reply) == refuses


@pytest.mark.parametrize(
    "reply",
    [
        "Water it. Then wait.",
        "<think>Be brief.</think>\n\nComment: Water it.\n\nThen wait.",
        "Be brief.</think> Water it. Then wait.",
        'Sure, here is a comment:\n\n"Water it. Then wait."',
    ],
)
def test_a_page_gets_the_line_alone(reply):
    assert text_of(reply, PAGE) == "Water it. Then wait."


def test_a_cut_off_reply_says_so_and_unfinished_thoughts_are_no_text(service):
    service.planned = [completion("It goes on and", "length"), completion("<think>Let me", "length")]
    texts = connect(service, concurrency=1).write([PAGE, SAY])
    assert [(text.text, text.cut_off) for text in texts] == [("It goes on and", True), ("", True)]


@pytest.mark.parametrize("reply", [completion("Half", "error"), (error(502)[0], 200), ({"choices": [{}]}, 200)])
def test_a_broken_reply_is_an_error_and_no_text(service, reply):
    service.planned = [reply]
    with pytest.raises(InputError, match="The server at"):
        connect(service).write([SAY])


def test_fields_that_a_service_objects_to_are_left_out_and_the_limit_stays(service):
    def strict(body):
        if "max_tokens" in body:
            return error(400, "Use 'max_completion_tokens' in place of 'max_tokens'.", param="max_tokens")
        unknown = next((name for name in ("temperature", "reasoning_effort", "top_k") if name in body), None)
        return error(400, f"Unsupported: '{unknown}'.", param=unknown) if unknown else completion("Fine.")

    service.answer = strict
    with pytest.warns(UserWarning, match="takes no temperature"):
        assert [text.text for text in connect(service).write([PAGE] * 3)] == ["Fine."] * 3
    assert service.bodies[-1]["max_completion_tokens"] == 20
    with pytest.raises(InputError, match="top_k"):
        connect(service, request={"top_k": 3}).write([PAGE])


def test_a_prompt_that_the_server_cuts_short_is_an_error_and_one_that_just_fits_is_none(service):
    service.planned = [completion("Fine.", tokens=tokens) for tokens in (2048, 2051, 4096, 4096)]
    assert connect(service).write([PAGE])[0].text == "Fine."
    with pytest.raises(InputError, match="read only 4096 tokens"):
        connect(service).write([PAGE])


def test_a_model_that_a_local_server_lacks_is_refused_with_its_list(service):
    with pytest.raises(InputError, match=r"no model 'other'.*'chatty:latest'"):
        load_backend("other", "openai", server=service.url)


@pytest.mark.parametrize("backend", ["openai", "llama.cpp", "vllm"])
def test_nothing_goes_to_another_machine_without_the_users_word(service, backend):
    if backend != "openai":
        pytest.importorskip("transformers")
    for engine in ({}, {"allow_remote": "no"}):
        with pytest.raises(InputError, match="allow_remote"):
            load_backend("chatty", backend, engine, server="http://models.invalid")
    with pytest.raises(InputError, match="allow_remote"):
        load_backend("chatty:120b-cloud", "openai", server=service.url)
    assert not service.headers


def test_only_this_machines_own_addresses_are_local():
    assert all(map(is_local, ["http://localhost:1", "http://127.0.0.1", "http://[::1]:8/v1", "http://0.0.0.0:8"]))
    assert not any(map(is_local, ["http://localhost.invalid", "http://127.0.0.1.invalid", "http://192.0.2.1"]))


def test_a_key_goes_only_to_its_own_server(service, monkeypatch):
    secrets = {
        "OPENAI_API_KEY": KEY,
        "VLLM_API_KEY": KEY,
        "OPENAI_ORG_ID": KEY,
        "OPENAI_CUSTOM_HEADERS": f"X-Key: {KEY}",
    }
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    connect(service).write([SAY])
    load_backend("any", "openai", {"allow_remote": True}, server="http://models.invalid").write([SAY])
    assert len(service.bodies) == 2 and KEY not in "".join(map(str, service.headers))
    assert openai_key_variable("https://api.openai.com/v1") and not openai_key_variable("http://api.openai.com/v1")
    monkeypatch.setenv("OPENAI_BASE_URL", service.url + "/v1")
    connect(service, retries=1).write([SAY])
    assert service.headers[-1]["Authorization"] == f"Bearer {KEY}" and not openai_key_variable("https://api.openai.com")


def test_a_redirect_is_not_followed_and_a_key_given_in_place_of_its_name_is_not_repeated(service):
    service.planned = [({}, 307, {"Location": service.url + "/v1/chat/completions"})]
    with pytest.raises(InputError, match="status 307"):
        connect(service).write([SAY])
    with pytest.raises(InputError, match="key_variable") as caught:
        connect(service, key_variable=KEY)
    assert KEY not in str(caught.value)


def test_a_reddit_run_counts_refusals_posts_none_and_stores_no_key(service, monkeypatch, tmp_path):
    monkeypatch.setenv("SERVICE_KEY", KEY)
    service.planned = [completion("I cannot fulfill this request."), completion(""), error(429)]
    assert simulate(monkeypatch, service, tmp_path, "--engine", "key_variable=SERVICE_KEY") == 0
    run = load_run(tmp_path)
    assert run.items.simulated.sum() > 3 and run.items.query("simulated").text.str.contains("Remark").all()
    assert (run.info["usage"]["refused_texts"], run.info["usage"]["empty_texts"]) == (1, 1)
    assert {headers["Authorization"] for headers in service.headers} == {f"Bearer {KEY}"}
    assert not [file for file in tmp_path.rglob("*.*") if KEY.encode() in file.read_bytes()]


def test_a_selector_that_needs_scores_is_refused_before_any_call(service, monkeypatch, tmp_path):
    assert "score" in simulate(monkeypatch, service, tmp_path, "--selector", "autonomous")
    assert not service.headers


def test_a_capped_run_stops_within_its_cap_and_pays_for_no_text_twice(service, monkeypatch, tmp_path):
    service.answer = lambda body: completion(f"Remark {body['seed']} about my own garden.", tokens=394)
    prices = ["--prompt-price", 1000, "--written-price", 2000]
    assert "cap" in simulate(monkeypatch, service, tmp_path, "--token-cap", 2000, *prices)
    assert 0 < 400 * len(service.bodies) <= 2000
    assert simulate(monkeypatch, service, tmp_path, "--token-cap", 10**6, *prices) == 0
    assert len({str(body) for body in service.bodies}) == len(service.bodies)
    assert load_run(tmp_path).info["spent"]["cost"] == pytest.approx(0.406 * len(service.bodies))


def test_texts_that_were_paid_for_are_kept_when_another_fails(service, tmp_path):
    writes, store = [replace(SAY, seed=seed) for seed in range(4)], ResponseStore(tmp_path / "store")
    service.answer = lambda body: error(402) if body["seed"] == 1 else completion("Fine.")
    backend = StoredBackend(connect(service, concurrency=1), store)
    with pytest.raises(ConnectionError):
        backend.write(writes)
    assert list(backend.recall(writes)) == writes[:1] and store.spent().tokens == 56


def test_a_complaint_that_merely_names_a_field_does_not_drop_it(service):
    service.planned = [error(400, "Too long for seed-1.6")] * 2
    backend = connect(service)
    with pytest.raises(InputError, match="Too long"):
        backend.write([SAY])
    backend.write([SAY])
    assert service.bodies[-1]["seed"] == 7
    with pytest.raises(InputError, match="max_tokens"):
        connect(service, request={"max_tokens": 4000})


def test_any_engines_stock_refusal_counts_as_one_unless_it_continues_a_page():
    engine = SimpleNamespace(write=lambda requests: [Text("I cannot fulfill this request.")] * len(requests))
    assert [text.refused for text in answer_wave(engine, [SAY, PAGE])] == [True, False]
