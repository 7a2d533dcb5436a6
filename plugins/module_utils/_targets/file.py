# SPDX-License-Identifier: GPL-3.0-or-later
"""The file target: a config.xml backup, edited in place."""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Sequence
from pathlib import Path

from .._linux.atomic import replace_file
from .._model.catalog import Catalog
from .._model.kind import PACKAGES, Service
from .._model.request import Plan, Request
from .._model.target import Receipt
from .._schema.draft import Snapshot, Status
from .._schema.errors import EdgeError, RaceLost
from .._schema.text import decode, encode
from .config_xml import Document

MAX_BYTES = 64 * 2**20


class FileTarget:
    live = False

    def __init__(self, path: str, catalog: Catalog) -> None:
        self._paths = catalog.paths
        # Through any link, so that the rename replaces the file and not the link.
        self.path = Path(os.path.realpath(path))
        self.name = f"The config file {path}"

    def read(self, services: Sequence[Service], owner: str) -> Snapshot:
        self._data = self._load()
        content, self._codec = decode(self._data, self.name)
        if "BEGIN config.xml" in content[:200]:
            raise EdgeError(f"{self.name} is an encrypted backup.", "Download one without encryption.")
        if not content.strip():
            raise EdgeError(f"{self.name} is empty.", "Download a backup under Diagnostics > Backup & Restore.")
        self._document = document = Document(content.encode(), self.name)
        if document.root_tag == "opnsense":
            raise EdgeError(f"{self.name} is from OPNsense, whose settings differ.", "Only pfSense is supported.")
        if document.root_tag != "pfsense":
            raise EdgeError(f"{self.name} holds <{document.root_tag}>, not <pfsense>.", "Use a backup of all areas.")
        statuses = {
            service.name: Status(_installed(service, document), details=service.details_in_file(document.value))
            for service in services
        }
        # Where the list of packages is missing, a package's section is the only sign of it, so it stays even if empty.
        self._sections = [] if document.value(PACKAGES) else [service.section for service in services]
        return Snapshot({path: document.value(path) for path in self._paths}, statuses, age=self._age)

    def commit(self, plan: Plan, request: Request) -> Receipt:
        if not request.check_mode:
            for edit in plan.draft.edits():
                self._document.apply(edit, self._sections)
            try:
                self._replace(encode(self._document.to_bytes().decode(), self._codec))
            except OSError as error:
                raise EdgeError(
                    f"{self.name} cannot be written ({error.strerror}), and is as it was.",
                    "Check the free space, and that its folder is writable.",
                ) from None
        return Receipt()

    def _load(self) -> bytes:
        try:
            with self.path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
                self._age = max(0, time.time() - os.fstat(file.fileno()).st_mtime)
        except OSError as error:
            raise EdgeError(f"{self.name} cannot be read ({error.strerror}).", "Check pfsense_config_file.") from None
        if len(data) > MAX_BYTES:
            raise EdgeError(
                f"{self.name} is larger than {MAX_BYTES // 2**20} MB.", "Download it without RRD and extra data."
            )
        return data

    def _replace(self, data: bytes) -> None:
        # The folder is locked, as the file itself is replaced.
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            if self._load() != self._data:
                raise RaceLost
            replace_file(self.path, data)
        finally:
            os.close(folder)


def _installed(service: Service, document: Document) -> bool:
    if not service.package:
        return True
    return bool(service.listings(document.value(PACKAGES))) or document.value(service.section) is not None
