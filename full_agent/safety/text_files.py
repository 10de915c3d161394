"""A file's bytes as text and back, so that an edit keeps its encoding and its line ends."""

import codecs
import json
import re
from pathlib import Path

BIG_ENDIAN = "utf-16-be-sig"  # With a BOM. Python's "utf-16" would write it back little-endian.


def read(file: Path, name: str, max_bytes: int) -> bytes:
    """An error calls the file `name`, and so holds no local path."""
    if file.stat().st_size > max_bytes:
        raise ValueError(f"{name} is over the limit of {max_bytes} bytes. Choose another.")
    if not file.is_file():
        raise ValueError(f"{name} is not a regular file. For a folder, use list_files.")
    return file.read_bytes()


def read_to_replace(file: Path, name: str, max_bytes: int) -> bytes | None:
    """The bytes that a write is about to replace, if it may. None: the file is new."""
    if not file.exists():
        return None
    data = read(file, name, max_bytes)
    text_of(data, name)  # This refuses all but text.
    if not file.stat().st_mode & 0o200:
        raise ValueError(f"{name} is read-only. Leave it as it is.")
    return data


def text_of(data: bytes, name: str) -> str:
    """The text that Claude sees."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise ValueError(f"{name} is not UTF-8 or UTF-16 text. Leave it as it is.") from None
    if "\0" in text:
        raise ValueError(f"{name} holds NUL, so it is not text. Leave it as it is.")
    return as_read(text)


def in_style_of(old: bytes, text: str) -> bytes:
    encoding = encoding_of(old)
    end = line_end(decode(old))
    if encoding != "utf-8":  # The others add this BOM themselves.
        text = text.removeprefix("\ufeff")
    return encode(text.replace(end, "\n").replace("\n", end), encoding)


def contents(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


def encoding_of(data: bytes) -> str:
    return BIG_ENDIAN if data.startswith(codecs.BOM_UTF16_BE) else json.detect_encoding(data)


def line_end(text: str) -> str:
    """What we show to Claude as "\\n". Only a file whose line ends are all CRLF is translated."""
    return "\r\n" if set(re.findall(r"\r\n|\r|\n", text)) == {"\r\n"} else "\n"


def as_read(text: str) -> str:
    return text.replace(line_end(text), "\n")


def encode(text: str, encoding: str) -> bytes:
    if encoding == BIG_ENDIAN:
        return codecs.BOM_UTF16_BE + text.encode("utf-16-be")
    return text.encode(encoding)


def decode(data: bytes) -> str:
    """Text to read and never to write back, such as settings: odd bytes do no harm there."""
    return data.decode(json.detect_encoding(data), errors="replace")
