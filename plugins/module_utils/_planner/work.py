# SPDX-License-Identifier: GPL-3.0-or-later
"""Which lists, steps and services a request concerns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .._model.kind import Alternatives, Kind, Service, TransactionStep
from .._model.request import Plan, Request, TransactionPart
from .._schema.draft import Draft
from .._schema.errors import EdgeError
from .._schema.fields import Values


class Work(NamedTuple):
    """The wanted entries of one kind in one scope."""

    kind: Kind
    part: TransactionPart
    config: Sequence[Any]


def lists_of(request: Request, draft: Draft) -> list[Work]:
    """In the order of planning."""
    lists = [*_given_lists(request, draft), *_lists_to_empty(request, draft)]
    return [
        work
        for kind in request.catalog.kinds.values()
        for work in lists
        if work.kind is kind and request.includes(kind.service) and not _is_idle(work, request.owner, draft)
    ]


def _is_idle(work: Work, owner: str, draft: Draft) -> bool:
    if not work.kind.is_optional or work.config or work.part.state == "gathered":
        return False
    return not any(work.kind.has_entries(node, owner, work.part.scope) for node in draft.with_secondary())


def steps_of(request: Request) -> Iterator[tuple[TransactionStep, Values, str]]:
    """Each step, with its options and its scope."""
    for part in request.writing_parts:
        for step, values in part.steps:
            if any(map(request.includes, _possible_services(step.service))):
                yield step, values, part.scope


def possible_services(request: Request) -> set[str]:
    """Those to read, as only the firewall shows which of several alternatives suits it."""
    if request.remove_scopes:
        return set(request.catalog.services)
    named = [wanted for part in request.parts for wanted, _config in part.lists]
    named += [kind for part in request.parts for one in part.composed for kind in one.composite.kinds]
    described = [wanted.service if isinstance(wanted, Kind) else wanted for wanted in named]
    described += [step.service for part in request.parts for step, _values in part.steps]
    services = [service for one in described for service in _possible_services(one)]
    paths = {path for service in services for path in service.paths}
    services += [service for service in request.catalog.services.values() if paths.intersection(service.follows)]
    return {service.name for service in services}


def followers(request: Request, plan: Plan) -> set[str]:
    """The services that must take up an edit to another's entries."""
    others = (service for name, service in request.catalog.services.items() if name not in plan.services)
    present = (one for one in others if one.follows and request.includes(one) and plan.draft.status(one.name).installed)
    return {service.name for service in present if service.needs_apply(plan.draft)}


def managed_services(lists: Sequence[Work], request: Request, draft: Draft) -> set[str]:
    names = {work.kind.service.name for work in lists if work.part.state != "gathered"}
    for step, _values, _scope in steps_of(request):
        if isinstance(step.service, Service):
            names.add(step.service.name)
        else:
            names.update(kind.service.name for kind in step.service.choose(draft))
    if request.remove_scopes:
        # A package that is gone leaves its settings behind, and ours among them can still be removed.
        return {name for name in names if draft.status(name).installed}
    return names


def _possible_services(one: Service | Alternatives) -> list[Service]:
    return [one] if isinstance(one, Service) else [kind.service for kind in one.kinds]


def _given_lists(request: Request, draft: Draft) -> Iterator[Work]:
    seen = set()
    for part in request.parts:
        for wanted, config in part.lists:
            for kind in [wanted] if isinstance(wanted, Kind) else wanted.choose(draft):
                if (kind.name, part.scope) in seen:
                    raise EdgeError(f"{kind.name} is given twice for scope {part.scope}. Join the two lists.")
                seen.add((kind.name, part.scope))
                yield Work(kind, part, config if isinstance(wanted, Kind) else wanted.adapt(kind, config))


def _lists_to_empty(request: Request, draft: Draft) -> list[Work]:
    """An empty list for each kind that has entries in a scope that is to be removed."""
    if not request.remove_scopes:
        return []
    scopes = [None] if "*" in request.remove_scopes else list(request.remove_scopes)
    found = {
        (kind.name, marker.scope)
        for kind, marker in request.catalog.markers(draft)
        if any(marker.is_of(request.owner, scope) for scope in scopes)
    }
    return [
        Work(request.catalog.kinds[name], TransactionPart(scope, "overridden"), []) for name, scope in sorted(found)
    ]
