# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads the fields of an object of unknown quality. What is malformed is noted, never raised."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Sequence
from datetime import datetime, timezone
from typing import Any

from ...module_utils._schema.values import address_or_none, shown
from .kinds import Raw
from .names import as_text, is_dns_name, is_namespace

_IPV4_SHAPE = re.compile(r"[0-9]+(?:\.[0-9]+){3}")
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[Tt ](\d\d:\d\d:\d\d)(?:\.\d+)?(?:[Zz]|([-+]\d\d:\d\d))")


class Place:
    """One place in an object. A missing or malformed value reads as empty; a malformed one adds to `problems`."""

    __slots__ = ("path", "problems", "value")

    def __init__(self, value: Any, path: str = "", problems: list[str] | None = None) -> None:
        self.value = value
        self.path = path
        self.problems = [] if problems is None else problems

    def __getitem__(self, key: str) -> Place:
        mapping = self.value if isinstance(self.value, dict) else self.mapping()
        return Place(mapping.get(key), f"{self.path}.{key}" if self.path else key, self.problems)

    @property
    def present(self) -> bool:
        return self.value is not None

    def complain(self, fault: str) -> None:
        problem = f"{self.path} {fault}"
        if problem not in self.problems[-20:]:
            self.problems.append(problem)

    def required(self) -> Place:
        if self.value is None or self.value == "":
            self.complain("is missing")
        return self

    def at_most(self, limit: int) -> Place:
        """For a list whose length multiplies the work on another."""
        if isinstance(self.value, list) and len(self.value) > limit:
            self.complain(f"has {len(self.value):,} entries, and the limit is {limit:,}")
        return self

    def mapping(self) -> Raw:
        if isinstance(self.value, dict):
            return self.value
        if self.value is not None:
            self.complain("must be a mapping")
        return {}

    def each(self) -> list[Place]:
        if isinstance(self.value, list):
            return [Place(item, f"{self.path}[{index}]", self.problems) for index, item in enumerate(self.value)]
        if self.present:
            self.complain("must be a list")
        return []

    def text(self) -> str:
        if isinstance(self.value, str):
            return self.value
        text = as_text(self.value)
        if text is None:
            self.complain("must be a string")
        return text or ""

    def texts(self) -> dict[str, str]:
        return {key: value if isinstance(value, str) else self[key].text() for key, value in self.mapping().items()}

    def choice(self, choices: Sequence[str], default: str = "") -> str:
        text = self.text()
        if text and text not in choices:
            self.complain(f"is {shown(text)}, which is not one of {', '.join(choices)}")
        return text or default

    def flag(self) -> bool:
        return self.choice(("true", "false")) == "true"

    def number(self) -> int | None:
        text = self.text()
        if text.isascii() and text.isdigit() and len(text) < 20:
            return int(text)
        if text:
            self.complain(f"is {shown(text)}, which is not a whole number")
        return None

    def port(self) -> int | None:
        """None for 0 too, which is how Kubernetes writes "no port"."""
        number = self.number()
        if number and number > 65535:
            self.complain(f"is {number}, which is not a port from 1 to 65535")
            return None
        return number or None

    def address(self) -> str:
        """The canonical form. Empty for 0.0.0.0 and ::, with which kube-vip asks for DHCP."""
        text = self.text().strip()
        if not text:
            return ""
        address = address_or_none(text)
        if address is None:
            self.complain(f"is {shown(text)}, which is not an IP address")
            return ""
        if address.startswith("::ffff:"):
            address = str(ipaddress.IPv6Address(address).ipv4_mapped or address)
        return "" if address in ("0.0.0.0", "::") else address

    def host(self, wildcard: bool = False) -> str:
        """In lower case and without a final dot."""
        text = self.text()
        host = text.lower().removesuffix(".")
        name = host.removeprefix("*.") if wildcard else host
        if text and not (text.isascii() and is_dns_name(name) and not _IPV4_SHAPE.fullmatch(name)):
            self.complain(f"is {shown(text)}, which is not a host name")
            return ""
        return host

    def namespace(self, default: str) -> str:
        text = self.text()
        if text and not is_namespace(text):
            self.complain(f"is {shown(text)}, which is not a namespace name")
        return text or default

    def time(self) -> str:
        """In UTC and whole seconds, so that comparing the strings compares the times."""
        text = self.text()
        if match := _TIME.fullmatch(text):
            try:
                moment = datetime.fromisoformat(f"{match[1]}T{match[2]}{match[3] or '+00:00'}")
                return moment.astimezone(timezone.utc).isoformat().replace("+00:00", "Z")
            except (ValueError, OverflowError):
                pass
        if text:
            self.complain(f"is {shown(text)}, which is not a time such as 2026-01-31T12:00:00Z")
        return ""
