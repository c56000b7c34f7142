"""A server that answers at once: completions for us, and tool calls for the peers. python mock_server.py PORT MODEL"""

import random
import sys
from itertools import count
from typing import Any

import uvicorn
from pydantic_core import from_json, to_json

USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
WORDS = 48
_numbers, _chance = count(), random.Random(0)


def completion(content: bytes) -> bytes:
    """Prompts are counted and not parsed, which would take longer than everything else."""
    prompts, _, rest = content.partition(b"]],")
    body = from_json(b"{" + rest)
    logprobs = {"top_logprobs": [{f"token_id:{token}": -1.0 for token in body.get("logprob_token_ids", [0])}]}
    tokens = _chance.choices(range(2000, 22_000), k=min(body["max_tokens"], WORDS))
    choice = {"logprobs": logprobs, "token_ids": tokens, "finish_reason": "stop"}
    choices = [choice | {"index": index} for index in range(prompts.count(b"[") - 1)]
    return to_json({"choices": choices, "usage": USAGE})


def chat(body: dict[str, Any]) -> dict[str, Any]:
    message: dict[str, Any] = {
        "role": "assistant",
        "content": '{"reasoning": "It is worth saying.", "action": "Post."}',
    }
    if body.get("tools") and body.get("tool_choice") != "none":
        call = {"name": "create_post", "arguments": f'{{"content": "Post {next(_numbers)}, in a few words."}}'}
        message |= {
            "content": None,
            "tool_calls": [{"id": f"call{next(_numbers)}", "type": "function", "function": call}],
        }
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": body["model"],
        "choices": [choice],
        "usage": USAGE,
    }


async def app(scope: dict[str, Any], receive: Any, send: Any) -> None:
    content, more = b"", True
    while more:
        part = await receive()
        content, more = content + part.get("body", b""), part.get("more_body", False)
    answer = to_json({"version": "0", "data": [{"id": sys.argv[2], "max_model_len": 8192}]})
    if content:
        answer = to_json(chat(from_json(content))) if "chat" in scope["path"] else completion(content)
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"application/json")]})
    await send({"type": "http.response.body", "body": answer})


if __name__ == "__main__":
    uvicorn.run(
        app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning", lifespan="off", timeout_keep_alive=600
    )
