# SPDX-License-Identifier: GPL-3.0-or-later
"""Tries a wrong password once, for all clusters together: pfSense locks a client out at its third failed login."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from ...module_utils._schema.errors import LoginRefused
from ...module_utils._schema.fields import Values
from .._gather.play import Play
from .._gather.transaction import firewall_name, firewall_options


class Login(NamedTuple):
    firewall: str
    credentials: tuple[object, ...]
    # The password file, and when it was written.
    file: str
    written: int


def login_of(play: Play, options: Values | None = None) -> Login:
    options, written = options or firewall_options(play), 0
    file = play.path(play.shared["password_file"]) if play.shared["password_file"] else ""
    with suppress(OSError):
        written = os.stat(file).st_mtime_ns
    credentials = tuple(map(options.get, ("username", "password", "secondary_password")))
    return Login(firewall_name(play), credentials, file, written)


class Logins:
    def __init__(self) -> None:
        self._turns: dict[str, threading.Lock] = {}
        # By firewall and credentials: when each file that holds them was written, as first seen after the refusal.
        self._refused: dict[object, dict[str, int]] = {}

    def is_refused(self, login: Login) -> bool:
        """Writing the same password again says that the account has been mended."""
        files = self._refused.get((login.firewall, login.credentials))
        return files is not None and files.setdefault(login.file, login.written) == login.written

    def attempt(self, login: Login, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """pfSense serves one call at a time anyway."""
        with self._turns.setdefault(login.firewall, threading.Lock()):
            self._require_untried(login)
            self._refused.pop((login.firewall, login.credentials), None)
            result = work()
            if result.get("login_refused"):
                self._refused[login.firewall, login.credentials] = {login.file: login.written}
            return result

    @contextmanager
    def stepping_aside(self, login: Login) -> Iterator[None]:
        """Within an attempt, for work that needs no firewall and may hang."""
        self._turns[login.firewall].release()
        try:
            yield
        finally:
            self._turns[login.firewall].acquire()
        self._require_untried(login)

    def _require_untried(self, login: Login) -> None:
        if self.is_refused(login):
            raise LoginRefused("The firewall has refused this login for another cluster.")
