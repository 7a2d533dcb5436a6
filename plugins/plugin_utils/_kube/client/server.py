# SPDX-License-Identifier: GPL-3.0-or-later
"""Everything that is needed to talk to one API server."""

from __future__ import annotations

from dataclasses import dataclass, field

from ....module_utils._schema.errors import EdgeError


@dataclass(frozen=True)
class ApiServer:
    url: str
    # Where the credentials came from, for messages.
    origin: str
    authorization: str = field(default="", repr=False)
    # PEM text. Without a CA, the system's are trusted.
    ca: bytes = field(default=b"", repr=False)
    client_cert: bytes = field(default=b"", repr=False)
    client_key: bytes = field(default=b"", repr=False)
    verify: bool = True
    server_name: str = ""
    proxy: str = field(default="", repr=False)
    impersonation: tuple[tuple[str, str], ...] = ()


def read_file(path: str | None, what: str) -> bytes:
    """A certificate, key or token. No path gives no bytes."""
    if not path:
        return b""
    try:
        with open(path, "rb") as file:
            data = file.read(4 * 1024 * 1024)
    except OSError as error:
        # Someone may have given the key itself where its path belongs.
        name = "given" if "\n" in path or "-----" in path or len(path) > 255 else path
        raise EdgeError(f"The {what} file {name} cannot be read: {error.strerror}.", "Check the path.") from None
    if not data.strip():
        raise EdgeError(f"The {what} file {path} is empty.", "Save it again.")
    return data
