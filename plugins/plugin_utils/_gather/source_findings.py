# SPDX-License-Identifier: GPL-3.0-or-later
"""What the doctor says of each source: whether it can be read, and whether its objects go unnoticed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...module_utils._run.doctor import Finding, finding, from_error
from ...module_utils._schema.errors import EdgeError, Refusal
from .._features.catalog import FEATURES
from .._features.feature import Feature
from .._kube.reader import Forbidden
from .._kube.selection import Selection
from .._kube.sources.endpoint_slice import ENDPOINT_SLICES
from .._kube.sources.registry import SOURCES
from .._kube.sources.source import Source
from .._variables.sync import SWITCHES
from .play import Play
from .settings import pooled_classes


def source_findings(play: Play) -> list[Finding]:
    try:
        unused = () if pooled_classes(play) else (ENDPOINT_SLICES,)
        sources = (source for source in SOURCES.values() if not source.needs_trust and source not in unused)
        return [one for source in sources for one in _findings(play, source)]
    except EdgeError as error:
        return [from_error("variables", error)]


def _findings(play: Play, source: Source[Any]) -> Iterator[Finding]:
    takers = [feature for feature in FEATURES.values() if _can_list(feature, source)]
    lacking = [feature for feature in takers if source.name not in play.variables_of(feature)["sources"]]
    is_off = bool(takers) and lacking == takers
    try:
        records = source.read(play.cluster, Selection())
    except EdgeError as error:
        if is_off and isinstance(error, Forbidden):
            found = f"this account may not look for {source.title}, and need not while {source.name} is not listed"
            yield finding("ok", "cluster", found, "Before you list it, grant what deploy/rbac.yml does.")
        else:
            # A feature that is off, or limited to some namespaces, does without this.
            private = play.shared["context"], play.shared["kubeconfig"]
            yield {**from_error("cluster", error, *private), "level": "warning"}
        return
    yield finding("ok", "cluster", f"{len(records)} {source.title} can be read")
    switches = play.read("pfsense", SWITCHES)
    running = [feature for feature in takers if switches[f"{feature.name}_enabled"]]
    # A role that is run by its name needs no switch, so with none on, any feature that is not off may be in use.
    unswitched = [feature for feature in takers if switches[f"{feature.name}_enabled"] is None]
    missing = [feature for feature in running or (unswitched if is_off else []) if feature in lacking]
    count = sum(bool(source.used_part(record)) for record in records)
    if missing and count:
        variables = " or ".join(f"pfsense_{feature.name}_sources" for feature in missing)
        found = f"{count} {source.title} are left out, since {source.name} is not in {variables}"
        # One that is on by default was taken off the list on purpose.
        level = "ok" if source.on_by_default else "warning"
        yield finding(
            level, "sources", found, "To publish them, add it there, and to a rulebook's pfsense_watch_sources."
        )


def _can_list(feature: Feature, source: Source[Any]) -> bool:
    field = feature.variables.fields.get("sources")
    try:
        return bool(field and field.type.parse([source.name]))
    except Refusal:
        return False
