# SPDX-License-Identifier: GPL-3.0-or-later
"""Starts to read the firewall as soon as the cluster has been read, so that the features work during that wait."""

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
from .transaction import firewall_options

# Given a transaction's options and the work of running it, runs that when it may.
TakeTurn = Callable[[Mapping[str, Any], Callable[[], Result]], Result]


def start_early_read(play: Play, features: list[Feature], take_turn: TakeTurn) -> EarlyRead | None:
    """For a play whose records are gathered. None where the run may never reach the firewall, or reads it otherwise."""
    # The clusters of one play take turns, and an early read would lose the race against each one before it.
    if len(play.variable("__pfkube_syncing_hosts") or play.task_vars.get("ansible_play_hosts", ())) > 1:
        return None
    # An adoption has more to read from the cluster.
    if not play.cluster_was_read or play.shared["adopt_kpc"] or play.cluster.is_paused():
        return None
    options = firewall_options(play)
    if options.get("config_file") or options.get("secondary_url"):
        return None
    target, _secondary = targets_from(with_defaults(options), CATALOG, os.environ)
    named = {name for feature in features for name in feature.services}
    services = [service for name, service in CATALOG.services.items() if name in named]

    def read() -> Snapshot:
        return cast(Snapshot, take_turn(options, lambda: {"snapshot": target.read(services, play.owner)})["snapshot"])

    return EarlyRead(read)
