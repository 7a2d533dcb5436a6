# SPDX-License-Identifier: GPL-3.0-or-later
"""Starts to read the firewall before the cluster is listed, so that a run waits for both at once."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any, cast

from ...module_utils._pfsense.catalog import CATALOG
from ...module_utils._run.arguments import targets_from, with_defaults
from ...module_utils._run.report import Result
from ...module_utils._schema.draft import Snapshot
from ...module_utils._targets.early_read import EarlyRead
from .._features.feature import Feature
from .play import Play
from .settings import settings_of
from .transaction import firewall_options

# Given a transaction's options and the work of running it, runs that when it may.
TakeTurn = Callable[[Mapping[str, Any], Callable[[], Result]], Result]


def start_early_read(play: Play, features: list[Feature], take_turn: TakeTurn) -> EarlyRead | None:
    """The firewall is not contacted if a variable is wrong, or if the cluster is paused or does not answer."""
    # The clusters of one play take turns, and an early read would lose the race against each one before it.
    if not features or len(play.task_vars.get("ansible_play_hosts", ())) > 1:
        return None
    options = firewall_options(play)
    if options.get("config_file") or options.get("secondary_url"):
        return None
    play.settings.update({feature.name: settings_of(play, feature) for feature in features})
    if not any(feature.selections(play.settings[feature.name]) for feature in features) or play.cluster.is_paused():
        return None
    target, _secondary = targets_from(with_defaults(options), CATALOG, os.environ)
    named = {name for feature in features for name in feature.services}
    services = [service for name, service in CATALOG.services.items() if name in named]

    def read() -> Snapshot:
        return cast(Snapshot, take_turn(options, lambda: {"snapshot": target.read(services, play.owner)})["snapshot"])

    return EarlyRead(read)
