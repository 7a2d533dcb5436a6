# SPDX-License-Identifier: GPL-3.0-or-later
"""What a host remembers between runs. It is written before the change that it records."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..system import NodeError, read, write
from . import history
from .history import UNNUMBERED, Migration


class Journal:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "journal.json"
        self.migrations: list[Migration] = []
        # While the kubelet's restart is unconfirmed, the URL that it had. Empty if that is not known.
        self.kubelet_had: str | None = None
        # For each file that was changed under a program: its processes of that time, and the URL that each has read.
        self.readers: dict[str, dict[str, str]] = {}
        try:
            self._load(json.loads(read(self._path)) if self._path.exists() else {})
        except (ValueError, KeyError, TypeError, AttributeError):
            raise NodeError(f"{self._path} is damaged. Restore it, or remove it and do without a rollback.") from None
        self._saved = self._text()

    def _load(self, stored: dict[str, Any]) -> None:
        if "migrations" in stored:
            self.migrations = history.parse(stored["migrations"])
            self.kubelet_had, self.readers = stored["kubelet_had"], dict(stored["readers"])
            return
        for file, move in stored.items():
            if "to" in move:
                self.add(Migration(UNNUMBERED, move["to"], files={file: move["from"]}))
            if move.get("pending"):
                self.kubelet_had = move.get("from", "")

    def _text(self) -> str:
        migrations = list(map(asdict, self.migrations))
        return json.dumps(
            {"migrations": migrations, "kubelet_had": self.kubelet_had, "readers": self.readers}, indent=2
        )

    def add(self, migration: Migration) -> None:
        self.migrations = history.merged([*self.migrations, migration])

    def save(self) -> None:
        text = self._text()
        if text != self._saved:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            write(self._path, text)
            self._saved = text
