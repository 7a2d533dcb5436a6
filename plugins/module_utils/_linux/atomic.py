# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes a file so that nobody reads half of it. The controller uses this too; it is here because nodes need it."""

from __future__ import annotations

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path


def replace_file(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Replaces the file by a rename, through any link, keeping its owner and mode. `mode` is for a new file."""
    path = path.resolve()
    handle, scratch = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            if path.exists():
                before = path.stat()
                # Only root can give a file to somebody else.
                with suppress(PermissionError):
                    os.fchown(handle, before.st_uid, before.st_gid)
                mode = stat.S_IMODE(before.st_mode)
            os.fchmod(handle, mode)
            file.write(data)
            file.flush()
            os.fsync(handle)
        os.replace(scratch, path)
    finally:
        Path(scratch).unlink(missing_ok=True)
