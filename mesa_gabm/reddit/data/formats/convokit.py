"""ConvoKit corpora: `utterances.jsonl`, with the titles in `conversations.json` beside it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.formats import json_files

UTTERANCES = "utterances.jsonl"
# The corpus's other files, which hold no items.
COMPANIONS = ("conversations.json", "corpus.json", "index.json", "speakers.json", "users.json", "info.*", "vectors.*")
# Older corpora have the second name.
_FIELDS = {
    "id": ("id",),
    "link_id": ("conversation_id", "root"),
    "parent_id": ("reply-to", "reply_to"),
    "author": ("speaker", "user"),
    "created_utc": ("timestamp",),
    "body": ("text",),
}


def read_records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each utterance under Pushshift's field names."""
    titles = _titles(path.with_name("conversations.json"))
    for line, utterance in json_files.read_records(path):
        own = {ours: utterance[name] for ours, names in _FIELDS.items() for name in names if name in utterance}
        if missing := [names[0] for ours, names in _FIELDS.items() if ours not in own]:
            raise InputError(f"{path}, line {line}: the record has no field {missing[0]!r}.")
        if own["id"] == own["link_id"]:
            own["title"] = titles.get(str(own["id"]), "")
        yield line, (utterance.get("meta") or {}) | own


def _titles(path: Path) -> dict[str, str]:
    try:
        return {post: one.get("meta", one).get("title") or "" for post, one in json.loads(path.read_bytes()).items()}
    except (OSError, ValueError, AttributeError) as error:
        raise InputError(f"{path}, which holds a ConvoKit corpus's titles, cannot be read: {error}.") from error
