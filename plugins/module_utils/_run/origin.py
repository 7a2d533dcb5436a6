# SPDX-License-Identifier: GPL-3.0-or-later
"""Where a run's request comes from, and whether it can be older than what the firewall holds."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .._model.request import Request
from .._schema.draft import Snapshot

Options = Mapping[str, Any]


@dataclass(frozen=True)
class Reread:
    """For options that were made from a cluster: when that read began, on the monotonic clock, and how to repeat it."""

    began: float
    options: Callable[[], Options]


class Origin:
    """The newest request. Both nodes of an HA pair share one. A module's own list never changes."""

    def __init__(self, options: Options, parse: Callable[[Options], Request]) -> None:
        self._options, self._parse = dict(options), parse
        self._reread: Reread | None = self._options.pop("reread", None)
        self._began = self._reread.began if self._reread else 0
        self.request = parse(self._options)

    def may_predate(self, snapshot: Snapshot, read_at: float) -> bool:
        """Whether the config may have been saved since the cluster was read, by a run that knows more."""
        return self._reread is not None and read_at - snapshot.age > self._began

    def refresh(self) -> bool:
        """Reads the cluster again. Returns whether that changes the request."""
        if not self._reread:
            return False
        self._began = time.monotonic()
        options = dict(self._reread.options())
        if options == self._options:
            return False
        self._options, self.request = options, self._parse(options)
        return True
