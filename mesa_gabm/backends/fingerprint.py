"""Telling whether the files in a model's folder are still the same."""

from functools import cache
from hashlib import file_digest, sha256
from pathlib import Path


def folder_fingerprint(name: str) -> str | None:
    """A hash of the content of the folder's files, or None if the name is no folder."""
    if not Path(name).is_dir():
        return None
    files = sorted(path for path in Path(name).iterdir() if path.is_file() and not path.name.startswith("."))
    digests = [(path.name, _digest(path.resolve(), path.stat().st_size, path.stat().st_ctime_ns)) for path in files]
    return sha256(repr(digests).encode()).hexdigest()


@cache
def _digest(path: Path, size: int, changed: int) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
