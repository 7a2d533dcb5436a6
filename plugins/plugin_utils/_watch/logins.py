# SPDX-License-Identifier: GPL-3.0-or-later
"""Tries a wrong password once, for all clusters together: pfSense locks a client out at its third failed login."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ...module_utils._schema.errors import LoginRefused
from ...module_utils._schema.fields import Values
from .._gather.play import Play
from .._gather.transaction import firewall_name, firewall_options


def login_of(play: Play, options: Values | None = None) -> tuple[object, ...]:
    """Equal for two attempts unless the password file has been written between them."""
    options, written = options or firewall_options(play), 0
    if play.shared["password_file"]:
        with suppress(OSError):
            written = os.stat(play.path(play.shared["password_file"])).st_mtime_ns
    return firewall_name(play), written, *map(options.get, ("username", "password", "secondary_password"))


class Logins:
    def __init__(self) -> None:
        self._turns: dict[object, threading.Lock] = {}
        self.refused: set[tuple[object, ...]] = set()

    def attempt(self, login: tuple[object, ...], work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """pfSense serves one call at a time anyway."""
        with self._turns.setdefault(login[0], threading.Lock()):
            if login in self.refused:
                raise LoginRefused("The firewall has refused this login for another cluster.")
            result = work()
            if result.get("login_refused"):
                self.refused.add(login)
            return result
