# SPDX-License-Identifier: GPL-3.0-or-later
"""The live target: sends the agent and its data to a firewall, and turns the agent's reply into values or errors."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from .._model.catalog import Catalog
from .._model.kind import Service
from .._model.marker import MAGIC, marker_prefixes
from .._model.request import Plan, Request
from .._model.target import Receipt
from .._schema.draft import Snapshot, Status
from .._schema.errors import Aborted, Conflict, EdgeError, EntriesRefused, PortRefused, RaceLost, Refusal, ReplyLost
from .._schema.secrets import scrubbed, secrets_in
from .._schema.tree import Tree
from .agent_bundle import CODE, REQUIRES
from .memory import require_memory
from .xmlrpc import Login, XmlRpcClient

TRANSACTION = "core/transaction.php"
ENTRY_POINT = "$toreturn = PfkubeAgent::serve($pfkube_order);"
_NAMED = 5


class LiveTarget:
    live = True

    def __init__(self, login: Login, catalog: Catalog, verify_timeout: int = 30) -> None:
        self.catalog = catalog
        self.endpoint = XmlRpcClient(login)
        self.verify_timeout = verify_timeout

    def read(self, services: Sequence[Service], owner: str) -> Snapshot:
        reply = self._call(services, owner, {"operation": "read", "paths": self.catalog.paths})
        if "error" in reply:
            raise _error(reply, f"Reading the firewall at {self.endpoint.base} failed: {scrubbed(reply['error'])}")
        statuses = {
            name: Status(
                found["installed"],
                found.get("state", ""),
                found.get("unapplied_edits", False),
                tuple(found.get("drift", ())),
                found.get("details") or {},
                tuple(found.get("missing", ())),
                found.get("unapplied_rules", False),
            )
            for name, found in (reply["services"] or {}).items()
        }
        return Snapshot(reply["values"], statuses, reply["digests"], reply["facts"], reply["age"])

    def commit(self, plan: Plan, request: Request) -> Receipt:
        draft = plan.draft
        require_memory(draft, self.catalog)
        edits = draft.edits()
        # A service that is edited and needs no apply is still checked: what is saved must load at the next boot.
        services = [
            service
            for service in self.catalog.services.values()
            if service.name in plan.services and (service.name in plan.applies or service.is_edited(draft))
        ]
        jobs = {
            service.name: (plan.applies.get(service.name) or service.apply(draft, request.owner)).job
            for service in services
        }
        order = {
            "operation": "commit",
            "paths": self.catalog.paths,
            "expected": {path: draft.snapshot.digests[path] for path in sorted(draft.consulted)},
            "states": {name: draft.status(name).state for name in jobs if draft.snapshot.is_recalled},
            "edits": [vars(edit) for edit in edits],
            "jobs": jobs,
            "apply": list(plan.applies),
            "check_only": request.check_mode,
            "allow_unapplied_edits": request.allow_unapplied_edits,
            "verify_timeout": self.verify_timeout,
            "description": _description(plan, request.owner),
        }
        reply = self._call(services, request.owner, order)
        if reply.get("raced"):
            raise RaceLost
        if reply.get("refused"):
            raise EntriesRefused(dict(_refusals(reply["refused"], draft.snapshot.values, order["edits"])))
        if "error" in reply:
            raise _error(reply, scrubbed(reply["error"], draft.snapshot.values, order["edits"]))
        details = {name: found for name, found in (reply["details"] or {}).items() if found}
        obstacles = {name: scrubbed(said) for name, said in (reply["obstacles"] or {}).items()}
        return Receipt(reply["warnings"], details, obstacles)

    def request_sync(self) -> None:
        reply = self._call([], "", {"operation": "sync"})
        if "error" in reply:
            raise EdgeError(f"{self.endpoint.base} did not start its HA sync: {scrubbed(reply['error'])}")

    def _call(self, services: Sequence[Service], owner: str, order: Tree) -> Tree:
        order = {
            **order,
            "services": [service.name for service in services],
            "markers": marker_prefixes(owner) if owner else [MAGIC],
        }
        reply = self.endpoint.exec_php(script(services, order))
        try:
            decoded: Any = json.loads(base64.b64decode(reply))
        except (TypeError, ValueError):
            decoded = None
        if not isinstance(decoded, dict):
            raise ReplyLost(f"The firewall at {self.endpoint.base} ran the request and returned no result.")
        return decoded


def _description(plan: Plan, owner: str) -> str:
    """For the config history. Only plain characters of the cluster's text get into it."""
    changes = (f"{one.action} {one.kind.noun} {one.kind.label_of(one.entry.values)}" for one in plan.changes)
    named = [
        re.sub(r"[^\w .,:/*()-]", "_", text[:100], flags=re.ASCII)
        for text in islice(chain(changes, plan.settings), _NAMED)
    ]
    count = len(plan.changes) + len(plan.settings)
    more = f" and {count - _NAMED} more" if count > _NAMED else ""
    return f"pfkube.edge: {count} changes for {owner}" + (f": {', '.join(named)}{more}" if named else "")


def _error(reply: Tree, message: str) -> EdgeError:
    # A daemon's own words may end it, so the outcome gets a line to itself.
    return Aborted(f"{message}\n") if reply.get("unchanged") else EdgeError(message)


def _refusals(groups: list[Tree], *holders: Any) -> Iterator[tuple[tuple[str, str], Refusal]]:
    secrets = [{"secret": secret} for secret in secrets_in(holders)]
    for group in groups:
        for name, said in group["reasons"].items():
            reason, port = scrubbed(said, secrets), group["ports"].get(name)
            refusal = Conflict if group["cause"] == Conflict.cause else Refusal
            yield (group["kind"], name), PortRefused(reason, port) if port else refusal(reason)


def script(services: Sequence[Service], order: Tree) -> str:
    """Constant PHP, and beside it the data in an alphabet that PHP cannot mistake for code."""
    files = dict.fromkeys(_in_load_order([TRANSACTION, *(service.agent for service in services)]))
    data = base64.b64encode(json.dumps(order, separators=(",", ":")).encode()).decode()
    return "\n".join([f"$pfkube_order = '{data}';", *(CODE[file] for file in files), ENTRY_POINT])


def _in_load_order(files: Sequence[str]) -> Iterator[str]:
    for file in files:
        yield from _in_load_order(REQUIRES[file])
        yield file
