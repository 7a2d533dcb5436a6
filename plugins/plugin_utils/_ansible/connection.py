# SPDX-License-Identifier: GPL-3.0-or-later
"""Which of a module's connection options the `pfsense_*` variables fill in."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.fields import Table, Values
from ...module_utils._targets.xmlrpc import base_url
from .._gather.play import locate, password_in_file
from .._variables.sync import TRANSACTION
from .._variables.table import read_variables

_LOGIN = ("username", "password", "ca_path", "validate_certs")
_TIMEOUTS = ("timeout", "verify_timeout")


class Connection:
    """Only the variables that a task needs are evaluated, so it does not fail on a vault that it has no use for."""

    def __init__(
        self, arguments: Mapping[str, Any], variable: Callable[[str], Any], environ: Mapping[str, str]
    ) -> None:
        self.given = {option: value for option, value in arguments.items() if value is not None and value != ""}
        self.variable, self.environ = variable, environ
        self.warnings: list[str] = []

    def missing_options(self) -> Values:
        if "config_file" in self.given:
            return {}
        # Even beside the task's url: whoever sets this variable counts on no firewall being contacted.
        if file := self._read("config_file"):
            if "url" in self.given:
                self.warnings.append("pfsense_config_file is set, so that file is used in place of the task's url.")
            return file
        if not self._names_another_firewall():
            return self._read("url", *_LOGIN, *_TIMEOUTS, *self._secondary_options())
        if self._has_own_password():
            return self._read(*_TIMEOUTS)
        options = self._read(*_LOGIN, *_TIMEOUTS)
        if "password" in options:
            self.warnings.append(
                "The task's url is not the firewall of the pfsense_* variables, and their login is used for it. "
                "If it has its own, give the task a password."
            )
        return options

    def _names_another_firewall(self) -> bool:
        if "url" not in self.given:
            return False
        try:
            usual = self.variable("pfsense_url") or self.environ.get("PFSENSE_URL")
            if usual:
                return not _same(usual, self.given["url"])
            return _same(self.variable("pfsense_secondary_url"), self.given["url"])
        except EdgeError:
            return True

    def _has_own_password(self) -> bool:
        exported_url = self.environ.get("PFSENSE_URL")
        return "password" in self.given or (
            bool(self.environ.get("PFSENSE_PASSWORD")) and (not exported_url or _same(exported_url, self.given["url"]))
        )

    def _secondary_options(self) -> tuple[str, ...]:
        if "secondary_url" not in self.given:
            return ("secondary_url", "secondary_password") if self._read("secondary_url") else ()
        usual = self.variable("pfsense_secondary_url")
        return ("secondary_password",) if not usual or _same(usual, self.given["secondary_url"]) else ()

    def _read(self, *options: str) -> Values:
        wanted = Table(*(TRANSACTION.fields[option] for option in options if option not in self.given))
        found = {
            option: locate(value, self.variable) if option in ("ca_path", "config_file") else value
            for option, value in read_variables(self.variable, "pfsense", wanted).items()
            if value is not None and value != ""
        }
        if "password" in wanted.fields.keys() - found.keys() and (password := password_in_file(self.variable)):
            found["password"] = password
        return found


def _same(first: object, second: object) -> bool:
    try:
        return bool(first) and base_url(str(first)).lower() == base_url(str(second)).lower()
    except EdgeError:
        return False
