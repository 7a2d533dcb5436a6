# SPDX-License-Identifier: GPL-3.0-or-later
"""Turns a file's bytes into text and back, in the encodings that editors and PowerShell save."""

from __future__ import annotations

import codecs

from .errors import EdgeError

# Python marks "with a byte order mark" this way for UTF-8 only; here it serves for UTF-16 too.
_WITH_MARK = "-sig"
_MARKS = {"utf-8": codecs.BOM_UTF8, "utf-16-le": codecs.BOM_UTF16_LE, "utf-16-be": codecs.BOM_UTF16_BE}


def decode(data: bytes, what: str) -> tuple[str, str]:
    """Returns the text without its byte order mark, and the codec with which `encode` restores the bytes."""
    codec, mark = _detect(data)
    body = data[len(mark) :]
    try:
        text = body.decode(codec)
    except UnicodeDecodeError as error:
        line = body[: error.start].decode(codec, "replace").count("\n") + 1
        raise EdgeError(
            f"{what} is not valid {codec.upper()} text at line {line}.",
            "It is cut off, binary or in another encoding: save it as UTF-8.",
        ) from None
    if "\0" in text:
        raise EdgeError(f"{what} holds NUL characters, so it is binary or UTF-32.", "Save it as UTF-8 text.")
    return text, codec + _WITH_MARK if mark else codec


def encode(text: str, codec: str) -> bytes:
    """The reverse of `decode`."""
    plain = codec.removesuffix(_WITH_MARK)
    return (b"" if plain == codec else _MARKS[plain]) + text.encode(plain)


def _detect(data: bytes) -> tuple[str, bytes]:
    for codec, mark in _MARKS.items():
        if data.startswith(mark):
            return codec, mark
    # XML, YAML and JSON start with an ASCII character, which UTF-16 pads with a zero byte.
    return {0: "utf-16-be", 1: "utf-16-le"}.get(data.find(0, 0, 2), "utf-8"), b""
