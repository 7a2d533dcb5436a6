# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads and writes the history: each host's part in its journal, and the cluster's part on kubeadm-config too.

Every kubelet may read that ConfigMap, and kubeadm keeps its annotations. It replaces the other objects whole.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

from .. import urls
from ..system import NodeError
from . import history
from .api import Api
from .history import UNNUMBERED, Migration
from .job import Job
from .objects import HOLDERS, KUBEADM, UrlHolder, last_move

_HISTORY = "pfkube.edge/endpoint-migrations"


def _stored(found: dict[str, Any]) -> list[Migration]:
    try:
        return history.parse(json.loads(found["metadata"].get("annotations", {}).get(_HISTORY, "[]")))
    except (ValueError, KeyError, TypeError):
        raise NodeError(f"{KUBEADM.name} has a damaged annotation {_HISTORY}. Remove it.") from None


def _unnumbered(place: UrlHolder, found: dict[str, Any]) -> list[Migration]:
    # A damaged one is refused when its object's turn comes.
    with suppress(NodeError):
        move = last_move(place, found)
        if move and "migration" not in move:
            return [Migration(UNNUMBERED, move["to"], objects={place.name: move["from"]})]
    return []


class Records:
    def __init__(self, job: Job) -> None:
        self._job = job

    @cached_property
    def holders(self) -> dict[UrlHolder, dict[str, Any]]:
        """Those that exist and that this host can read now."""
        job = self._job
        if job.own_url:
            with suppress(NodeError):
                return {place: found for place in HOLDERS for found in [job.cluster.get(place.path)] if found}
        earlier = [each.files.get(str(job.kubelet.path)) for each in reversed(job.journal.migrations)]
        for url in dict.fromkeys(filter(None, [job.kubelet.server, *earlier])):
            with suppress(NodeError):
                found = Api(job.as_kubelet, url).get(KUBEADM.path)
                return {KUBEADM: found} if found else {}
        return {}

    @cached_property
    def known(self) -> list[Migration]:
        unnumbered = [each for place, found in self.holders.items() for each in _unnumbered(place, found)]
        stored = _stored(self.holders[KUBEADM]) if KUBEADM in self.holders else []
        return history.merged([*unnumbered, *self._job.journal.migrations, *stored])

    @cached_property
    def chosen(self) -> list[Migration]:
        """The migration under way, or those to undo. A step that runs without the playbook's plan chooses by itself."""
        job = self._job
        if job.plan is not None:
            own = {each.identity: each.files for each in job.journal.migrations}
            return [replace(each, files=own.get(each.identity, {})) for each in history.parse(job.plan["migrations"])]
        if job.rollback:
            return history.to_undo(self.known, job.migration)
        return [history.towards(self.known, job.url, job.switch_loopback)]

    def destination(self, client: str, current: str, stays: bool) -> str | None:
        """The URL that a client should get, or None."""
        job = self._job
        if job.rollback:
            url = self._way_back(client, current)
            return None if url is None or urls.same(url, current) else url
        if urls.same(current, job.url):
            return None
        if stays:
            job.report.notes.append(f"{client} keeps its local URL {current}")
            return None
        return job.url

    def _way_back(self, client: str, current: str) -> str | None:
        warnings, before = self._job.report.warnings, history.origin(self.chosen, client)
        if not history.is_abandoned(self.chosen, current):
            if before is not None and not urls.same(before, current):
                warnings.append(f"{client} was set to {current} after the migration, so it is left as it is.")
            return None
        if before is not None:
            return before
        endpoint = history.previous_endpoint(self.chosen)
        if endpoint is None:
            raise NodeError(
                f"{client} names {current}, and no record says what it named before. "
                "Set its URL yourself, then run again."
            )
        if not urls.same(endpoint, current):
            warnings.append(f"{client} has no URL on record, so it gets the cluster's previous endpoint, {endpoint}.")
        return endpoint

    def remember(self, files: Mapping[str, str], objects: Mapping[str, str]) -> None:
        """Saves where these clients are, before a migration moves them."""
        job = self._job
        if job.rollback or job.report.check_mode:
            return
        migration = self.chosen[0]
        earlier = [each for each in job.journal.migrations if each.identity == migration.identity]

        def news(clients: Mapping[str, str]) -> dict[str, str]:
            """Of a client that has arrived, the record of where it came from stays."""
            arrived = [name for name, url in clients.items() if urls.same(url, migration.to)]
            recorded = [name for name in arrived if history.origin(earlier, name) is not None]
            return {name: url for name, url in clients.items() if name not in recorded}

        job.journal.add(replace(migration.blank(), files=news(files), objects=news(objects)))
        job.journal.save()
        if objects:
            self.publish(replace(migration.blank(), objects=news(objects)))

    def publish(self, *added: Migration) -> None:
        """Brings the cluster's part up to date, which saves the unnumbered records before their objects change."""

        def extend(found: dict[str, Any]) -> bool:
            stored = _stored(found)
            whole = history.merged([*(replace(each, files={}) for each in self.known), *stored, *added])
            found["metadata"].setdefault("annotations", {})[_HISTORY] = json.dumps(list(map(asdict, whole)))
            return whole != stored

        if not self._job.report.check_mode:
            self._job.cluster.edit(KUBEADM.path, extend, dry_run=False)
