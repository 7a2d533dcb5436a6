# SPDX-License-Identifier: GPL-3.0-or-later
"""Errors whose text is written for the user: each names the object, the cause and the remedy."""

from __future__ import annotations


class EdgeError(Exception):
    """Stops the run. Shown as it is, with no traceback."""


class LoginRefused(EdgeError):
    """The firewall refused the account. Nobody may retry this: three attempts lock the controller out."""


class Refusal(EdgeError):
    """One entry cannot be published. The planner skips it, or stops if the operator wrote it."""

    cause = "invalid"
    # Whether what was published under this key before must go too.
    evicts = False


class Conflict(Refusal):
    """Somebody else holds what the entry needs."""

    cause = "conflict"


class Displaced(Conflict):
    """A conflict in which the entry cannot stay even as it is."""

    evicts = True


class Unneeded(Refusal):
    """The entry is fine, but the operator's settings leave it out, or the firewall has no use or no place for it."""

    cause = "ignored"


class Pending(Refusal):
    """The cluster has yet to fill something in."""

    cause = "pending"


class Denied(Refusal):
    """The operator does not allow it, so it goes even if it was there before."""

    cause = "denied"


class RaceLost(EdgeError):
    """The config changed between the read and the commit. Nothing was written."""


class ReplyLost(EdgeError):
    """A request was sent and no usable reply came, so the firewall may or may not have acted."""


class PortRefused(Refusal):
    """A frontend cannot have this port, and neither can another that asks for it on the same addresses."""

    def __init__(self, reason: str, port: str) -> None:
        super().__init__(reason)
        self.port = port


class EntriesRefused(EdgeError):
    """The daemons' checks singled out entries, by kind and name, that the planner could not judge."""

    def __init__(self, reasons: dict[tuple[str, str], Refusal]) -> None:
        listed = "".join(f"\n- {name}: {reason}" for (_kind, name), reason in reasons.items())
        super().__init__(f"The firewall refuses these entries. Nothing was changed.{listed}")
        self.reasons = reasons
