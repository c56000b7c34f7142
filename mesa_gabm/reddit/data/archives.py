"""Reading a file line by line, plain or compressed."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from mesa_gabm.core.delimited import decoded
from mesa_gabm.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Reddit allows 40,000 characters of text. Without a limit, a file with no line breaks would be read whole.
RECORD_LIMIT = 2**24
_BLOCK = 2**20
_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    # Pushshift compressed with a larger window than zstd allows by default.
    ".zst": partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}),
}


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _OPENERS


def inner_suffix(path: Path) -> str:
    """The suffix that the file has once it is unpacked."""
    return (path.with_suffix("") if is_compressed(path) else path).suffix.lower()


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    try:
        with io.BufferedReader(_OPENERS.get(path.suffix.lower(), open)(path, "rb"), 2**18) as file:
            if not file.peek(1):
                raise InputError(f"{path} is empty. If its download failed, fetch it again, or else remove it.")
            yield file
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        raise InputError(f"{path} cannot be read to its end: {error}.") from error


def lines_of(file: IO[bytes], path: Path) -> Iterator[bytes]:
    number = 0
    while line := file.readline(RECORD_LIMIT + 1):
        number += 1
        if len(line) > RECORD_LIMIT:
            raise _too_long(path, number)
        yield line


def text_lines(path: Path, on_encoding: Callable[[str], None]) -> Iterator[str]:
    """A table's lines with their ends. The first block that is not ASCII gives the encoding of the rest."""
    encoding, last, count = "", "", 0
    with opened(path) as file:
        while block := bytearray(file.read(_BLOCK)):
            # After two ASCII bytes at an even position, no encoding is in the middle of a character.
            while not block[-2:].isascii() and len(block) < RECORD_LIMIT and (more := file.read(2)):
                block += more
            if not encoding and not block.isascii():
                on_encoding(encoding := decoded(bytes(block))[1])
            try:
                text = block.decode(encoding or "ascii")
            except UnicodeError:
                raise InputError(f"{path} is not in one encoding throughout. Save it as CSV UTF-8.") from None
            *lines, last = io.StringIO(last + text, newline="")
            count += len(lines)
            yield from lines
            if len(last) > RECORD_LIMIT:
                raise _too_long(path, count + 1)
    yield last


def _too_long(path: Path, line: int) -> InputError:
    return InputError(f"{path}, line {line}: the record is past the limit of {RECORD_LIMIT >> 20} MB.")
