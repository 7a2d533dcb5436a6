# SPDX-License-Identifier: GPL-3.0-or-later
"""The last words of a run: which clients use which endpoint, and what may be done next."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...module_utils._linux import urls
from ...module_utils._linux.migration import history
from ...module_utils._linux.migration.history import Migration
from ...module_utils._linux.migration.survey import Client
from .migration_plan import Answers

_UNKNOWN, _DIRECT = "Not known", "Their own host's API server"
Failures = Mapping[str, Mapping[str, Any]]


def report(final: Answers, mode: str, chosen: Sequence[Migration], failures: Failures, check: bool) -> dict[str, Any]:
    """`chosen` is the migration under way, or those that were to be undone."""
    clients, known = _clients(final), final.history
    lines = [*_stops(failures), *_by_endpoint(clients)]
    found, may_retire = [client for _host, client in clients], False
    if failures:
        remedy = _next_after(final, chosen, check) if mode == "migrate" else _remedy(mode, failures)
        lines += ["Keep every path.", remedy]
    elif check:
        lines.append("This is a preview, so that is where they are now.")
    elif mode == "rollback" and chosen:
        abandoned = " or ".join(dict.fromkeys(each.to for each in chosen))
        may_retire, advice = _advice(found, abandoned, lambda url: history.is_abandoned(chosen, url))
        lines += [advice, "With kubespray, put back the group_vars that you changed for it."]
    elif mode in ("migrate", "status") and (chosen or known):
        endpoint = (chosen or known)[-1].to
        may_retire, advice = _advice(found, "the old path", lambda url: not urls.same(url, endpoint))
        lines.append(advice)
    # The cluster may have a record that the hosts which answered lack.
    if final.spokesman or (mode == "rollback" and chosen and known):
        lines += _records(mode, chosen, known)
    listed = [{"host": host, "name": client.name, "url": client.url} for host, client in clients]
    return {"changed": False, "summary": lines, "clients": listed, "may_retire": may_retire}


def _clients(final: Answers) -> list[tuple[str, Client]]:
    """Each with its host, if it has one."""
    found = [(host, client) for host in final.by_host for client in final.files(host)]
    found += [("", client) for client in final.objects]
    found += [(host, Client("everything", None)) for host in dict.fromkeys([*final.silent, *final.unasked_nodes])]
    if not final.spokesman:
        found.append(("", Client("the cluster's objects", None)))
    return [(host, client) for host, client in found if client.url != ""]


def _stops(failures: Failures) -> list[str]:
    return [
        f"Stopped at the step {failure['step']}: {host} {'is unreachable' if failure['unreachable'] else 'failed'}."
        for host, failure in failures.items()
    ]


def _by_endpoint(clients: Sequence[tuple[str, Client]]) -> list[str]:
    groups: dict[str, dict[tuple[str, str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for host, client in clients:
        heading = _UNKNOWN if client.url is None else _DIRECT if client.direct else client.url
        groups[heading][client.name, client.remark].append(host)
    lines = []
    for heading in sorted(groups, key=lambda each: (each == _UNKNOWN, each == _DIRECT, each)):
        lines.append(f"{heading}:")
        for (name, remark), hosts in groups[heading].items():
            where = f" on {', '.join(hosts)}" if any(hosts) else ""
            lines.append(f"  {name}{where} ({remark})" if remark else f"  {name}{where}")
    return lines


def _advice(clients: Sequence[Client], path: str, is_left: Callable[[str], bool]) -> tuple[bool, str]:
    """Whether the path that is being left may go, and the words for that."""
    used = sorted({client.url for client in clients if client.url and not client.direct and is_left(client.url)})
    if used:
        return False, f"Keep {' and '.join(used)}, as clients remain there."
    if any(client.url is None for client in clients):
        return False, f"Keep {path}, as not every client is known."
    return True, f"None of these uses {path}. Retire it once it shows no traffic."


def _next_after(final: Answers, chosen: Sequence[Migration], check: bool) -> str:
    """After a run that is not on record, a rollback would undo the migration before it."""
    if not check and any(each.identity == last.identity for each in chosen for last in final.history[-1:]):
        return "Mend that and run again to finish, or go back with apiserver_endpoint_mode=rollback."
    if check or final.spokesman:
        return "This run has moved no client, so it needs no rollback. Mend that, then run again."
    return "Mend that, then run again. Before a rollback, see what is on record with apiserver_endpoint_mode=status."


def _remedy(mode: str, failures: Failures) -> str:
    if mode == "rollback" and any(failure["unreachable"] for failure in failures.values()):
        return "Run again when the host is back, or leave it out with --limit until then."
    return "Mend that, then run again."


def _records(mode: str, chosen: Sequence[Migration], known: Sequence[Migration]) -> list[str]:
    if not known:
        return ["No migration is on record, so there is nothing to roll back."]
    if mode != "rollback" or not chosen:
        return [f"A rollback returns to the state before {known[-1].title}."]
    lines = [f"This rollback is to the state before {chosen[0].title}."]
    earlier = [each for each in known if each.number < chosen[0].number]
    if earlier:
        lines.append(f"To undo {earlier[-1].title} too, set apiserver_endpoint_migration={earlier[-1].number}.")
    return lines
