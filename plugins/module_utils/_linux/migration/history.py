# SPDX-License-Identifier: GPL-3.0-or-later
"""The migrations of a cluster, and where each found its clients. Hosts and the controller both reason with this."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .. import urls
from ..system import NodeError
from .objects import FOR_JOINING, KUBEADM

# Version 0.1.0 kept only each client's last move, with no number.
UNNUMBERED = 0


@dataclass
class Migration:
    """`objects` and `files` hold the URL that each had just before. A rollback leaves them, so it can be repeated."""

    number: int
    to: str
    switch_loopback: bool = True
    objects: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)

    @property
    def identity(self) -> tuple[int, str]:
        return self.number, self.to

    @property
    def title(self) -> str:
        return f"migration {self.number} (to {self.to})"

    @property
    def origins(self) -> list[str]:
        return [*self.objects.values(), *self.files.values()]

    def blank(self) -> Migration:
        return Migration(self.number, self.to, self.switch_loopback)


def parse(stored: Iterable[Mapping[str, Any]]) -> list[Migration]:
    return [
        Migration(int(each["number"]), each["to"], each["switch_loopback"], dict(each["objects"]), dict(each["files"]))
        for each in stored
    ]


def merged(migrations: Iterable[Migration]) -> list[Migration]:
    """One for each identity, oldest first. Of two records of one client, the later in `migrations` counts."""
    found: dict[tuple[int, str], Migration] = {}
    for each in migrations:
        whole = found.setdefault(each.identity, each.blank())
        whole.switch_loopback |= each.switch_loopback
        whole.objects.update(each.objects)
        whole.files.update(each.files)

    def age(each: Migration) -> tuple[int, bool, bool]:
        # Among the unnumbered, the last holds kubeadm-config, which moves first; or else none moved on from it.
        succeeded = any(each.to in other.origins for other in found.values() if other is not each)
        return each.number, KUBEADM.name in each.objects, not succeeded

    return sorted(found.values(), key=age)


def following(history: Sequence[Migration], url: str, switch_loopback: bool) -> Migration:
    return Migration(history[-1].number + 1 if history else 1, url, switch_loopback)


def towards(history: Sequence[Migration], url: str, switch_loopback: bool) -> Migration:
    """The last migration if this one resumes it, or else a new one."""
    if history and urls.same(history[-1].to, url):
        return Migration(*history[-1].identity, switch_loopback)
    return following(history, url, switch_loopback)


def to_undo(history: Sequence[Migration], number: int | None) -> list[Migration]:
    """The migration of that number and all later ones, or by default the last."""
    if number is None:
        return list(history[-1:])
    places = [index for index, each in enumerate(history) if each.number == number]
    if not places:
        known = ", ".join(each.title for each in history) or "none"
        raise NodeError(f"There is no migration {number}. Correct apiserver_endpoint_migration. On record: {known}.")
    return list(history[places[-1] :])


def is_abandoned(undone: Sequence[Migration], url: str) -> bool:
    return any(urls.same(each.to, url) for each in undone)


def origin(undone: Sequence[Migration], client: str) -> str | None:
    """The URL that the client had before these migrations, if that is on record."""
    records = ({**each.objects, **each.files} for each in undone)
    return next((record[client] for record in records if client in record), None)


def previous_endpoint(undone: Sequence[Migration]) -> str | None:
    """What a node that joined just before them was given."""
    return next(filter(None, (origin(undone, place.name) for place in FOR_JOINING)), None)
