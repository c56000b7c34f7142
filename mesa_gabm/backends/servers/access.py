"""Which servers may be sent people's texts, and which key goes to which server."""

import os
from ipaddress import ip_address
from urllib.parse import urlsplit

from mesa_gabm.errors import InputError

_OPENAI = "https://api.openai.com"
_USUAL_PORTS = {"http": 80, "https": 443}


def is_local(url: str) -> bool:
    """Whether the URL is this machine's own. No name is looked up, since its answer could change."""
    host = urlsplit(url).hostname or ""
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    # Servers print 0.0.0.0 as their address, and a call to it stays on the machine.
    return address.is_loopback or address.is_unspecified


def no_consent(place: str) -> InputError:
    return InputError(
        f"{place} is not on this machine, and prompts hold real people's texts. If you may send those there, "
        'say so with --engine allow_remote=true, or with engine={"allow_remote": True} in Python.'
    )


def openai_key_variable(url: str) -> str | None:
    """`OPENAI_API_KEY` belongs to the server in `OPENAI_BASE_URL`, or else to OpenAI, and no other gets it."""
    return "OPENAI_API_KEY" if _origin(url) == _origin(os.environ.get("OPENAI_BASE_URL") or _OPENAI) else None


def key_in(variable: str | None) -> str:
    key = os.environ.get(variable, "").strip() if variable else ""
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds characters that no key has.")
    return key


def _origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or _USUAL_PORTS.get(parts.scheme)
