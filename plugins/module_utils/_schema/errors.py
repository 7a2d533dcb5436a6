# SPDX-License-Identifier: GPL-3.0-or-later
"""Errors whose text is written for the user: each names the object, the cause and the remedy."""

from __future__ import annotations

from collections.abc import Collection, Iterable


class EdgeError(Exception):
    """Stops the run, with no traceback. `concerns` names the entries whose absence may be the cause."""

    def __init__(
        self, problem: str = "", remedy: str = "", *, listed: Iterable[object] = (), concerns: Collection[str] = ()
    ) -> None:
        super().__init__(problem)
        self.problem, self.remedy, self.concerns = problem, remedy, concerns
        self.listed = list(listed)

    def __str__(self) -> str:
        return self.text(self.outcome(""))

    def outcome(self, node: str) -> str:
        """What became of the config. In an HA pair it speaks of one node, as the other may have been changed."""
        return ""

    def text(self, outcome: str = "") -> str:
        said = f"{self.problem} {self.remedy}" if self.remedy else self.problem
        space = " " if outcome and not said.endswith("\n") else ""
        return said + space + outcome + "".join(f"\n- {item}" for item in self.listed)


class Aborted(EdgeError):
    """Stops the run before it has written anything, and says so."""

    def outcome(self, node: str) -> str:
        return f"The {node} was not changed." if node else "Nothing was changed."


class TooLarge(Aborted):
    """The firewall cannot take a change of this size."""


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


class Unreachable(EdgeError):
    """No connection to the firewall came about, so no request was sent."""


class RaceLost(EdgeError):
    """The config changed between the read and the commit. Nothing was written."""


class ReplyLost(EdgeError):
    """A request was sent and no usable reply came, so the firewall may or may not have acted."""


class PortRefused(Refusal):
    """A frontend cannot have this port, and neither can another that asks for it on the same addresses."""

    def __init__(self, reason: str, port: str) -> None:
        super().__init__(reason)
        self.port = port


class EntriesRefused(Aborted):
    """The daemons' checks singled out entries, by kind and name, that the planner could not judge."""

    def __init__(self, reasons: dict[tuple[str, str], Refusal]) -> None:
        listed = [f"{name}: {reason}" for (_kind, name), reason in reasons.items()]
        super().__init__("The firewall refuses these entries.", listed=listed)
        self.reasons = reasons
