# SPDX-License-Identifier: GPL-3.0-or-later
"""All that the planner, the run and the targets know of a firewall. They name none of it themselves."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

from .._schema.draft import Draft
from .._schema.fields import Field
from .composite import Composite
from .kind import PACKAGES, Alternatives, Kind, Paths, Service, TransactionStep
from .marker import Marker
from .pairing import Pairing

if TYPE_CHECKING:
    from .request import Plan

_Named = TypeVar("_Named", Kind, Service, Alternatives, TransactionStep, Composite)


class Catalog:
    """Kinds are planned in the given order, and their services are applied in it.

    `ha_role` says primary, secondary or standalone. `adoption` is the option of a part that parses to an Adoption.
    `adoption_differences` says what clients would notice of a finished plan that adopts.
    """

    def __init__(
        self,
        kinds: Sequence[Kind],
        alternatives: Sequence[Alternatives] = (),
        steps: Sequence[TransactionStep] = (),
        reads: Paths | None = None,
        ha_role: Callable[[Draft], str] = lambda draft: "standalone",
        pairing: Pairing | None = None,
        adoption: Field | None = None,
        adoption_differences: Callable[[Plan], list[str]] = lambda plan: [],
        composites: Sequence[Composite] = (),
    ) -> None:
        self.kinds, self.alternatives, self.steps = _by_name(kinds), _by_name(alternatives), _by_name(steps)
        self.services = _by_name(kind.service for kind in kinds)
        self.composites = _by_name(composites)
        self.ha_role, self.adoption, self.adoption_differences = ha_role, adoption, adoption_differences
        self.pairing = pairing or Pairing()
        if self.pairing.backlog_path:
            reads = {**(reads or {}), self.pairing.backlog_path: None}
        # Every run reads all of them: an owner's binding to its cluster may be in an entry of any kind.
        shared = [{PACKAGES: ("name", "version"), **(reads or {})}, *(composite.reads for composite in composites)]
        self.paths = _join_paths(list(self.services.values()), shared)

    def markers(self, draft: Draft) -> Iterator[tuple[Kind, Marker]]:
        """That of each entry that has one, whatever its owner."""
        for kind in self.kinds.values():
            yield from ((kind, entry.marker) for entry in kind.storage.load(draft) if entry.marker)

    def copied_services(self, draft: Draft) -> set[str]:
        """Those whose settings pfSense copies from this firewall to its secondary."""
        saved = draft.original()
        if self.ha_role(saved) != "primary":
            return set()
        return {name for name, one in self.services.items() if one.sync_switch and saved.has(one.sync_switch)}


def _by_name(descriptions: Iterable[_Named]) -> dict[str, _Named]:
    found: dict[str, _Named] = {}
    for description in descriptions:
        if found.setdefault(description.name, description) is not description:
            raise ValueError(f"The name {description.name} is registered twice.")
    return found


def _join_paths(services: Sequence[Service], shared_reads: Sequence[Paths]) -> Paths:
    """A claim settles which fields of a path leave the firewall. Without one, those that any reader names do."""
    claimed: dict[str, Sequence[str] | None] = {}
    for service in services:
        for path, fields in service.paths.items():
            if set(claimed.setdefault(path, fields) or ()) != set(fields or ()):
                raise ValueError(f"{service.name} claims {path} with other fields than an earlier service.")
    joined = dict(claimed)
    switches = dict.fromkeys(service.sync_switch for service in services if service.sync_switch)
    for reads in (*shared_reads, switches, *(service.reads for service in services)):
        for path, fields in reads.items():
            known = joined.setdefault(path, fields)
            if path in claimed:
                if known and not (fields and set(fields) <= set(known)):
                    raise ValueError(f"{path} is read with fields that the claim on it leaves out.")
            elif known and fields:
                joined[path] = sorted({*known, *fields})
            elif known or fields:
                # The fields that one reader leaves out may be secret.
                raise ValueError(f"{path} is read both whole and by field. Name the fields.")
    for path in joined:
        outer = path
        while outer := outer.rpartition("/")[0]:
            if outer in joined:
                raise ValueError(f"{path} lies inside {outer}, so an edit to one would not show in the other.")
    return joined
