# SPDX-License-Identifier: GPL-3.0-or-later
"""The options of a role's transaction: its parts, the cluster's identity, kpc's store and how to read it all again."""

from __future__ import annotations

import os
import time
from collections.abc import Callable

from ...module_utils._run.origin import Reread
from ...module_utils._schema.fields import Values
from .._features.feature import Feature
from .._features.services import SERVICES
from .._kpc.store import Kpc
from .pausing import paused_result, require_unpaused
from .play import Play, password_in_file
from .records import Gatherer
from .settings import settings_of

# Reads the play's cluster, and gives the `config` of a transaction, with each part's scope and state.
MakeParts = Callable[[Play], list[Values]]


def firewall_options(play: Play) -> Values:
    """The module options that the variables give."""
    options = {option: value for option, value in play.transaction.items() if value is not None}
    if not options.keys() & {"password", "config_file"} and (password := password_in_file(play.variable)):
        options["password"] = password
    return options | {option: play.path(options[option]) for option in ("ca_path", "config_file") if option in options}


def firewall_name(play: Play) -> str:
    """Tells one firewall of an owner from another, and holds no login."""
    url = play.transaction["url"] or os.environ.get("PFSENSE_URL", "")
    return play.transaction["config_file"] or url.rpartition("://")[2].rpartition("@")[2].partition("/")[0].lower()


def transaction_options(play: Play, features: list[Feature]) -> Values:
    return options_from(play, lambda reading: _parts_of(reading, features))


def _parts_of(play: Play, features: list[Feature]) -> list[Values]:
    gatherer, gathered, parts = Gatherer(play, lasting=True), [], []
    for feature in features:
        settings = play.settings.get(feature.name) or settings_of(play, feature)
        gathered.append((feature, gatherer.complete(feature, settings, {}), settings))
    play.once_gathered(features)
    for feature, records, settings in gathered:
        part, warnings = feature.build(records, settings)
        play.warnings += warnings
        parts.append({"scope": feature.name, "state": "overridden", **part})
    return parts


def options_from(play: Play, make_parts: MakeParts) -> Values:
    """If any read fails, there is no transaction."""
    began = time.monotonic()
    options = _read(play, make_parts)
    # A pipe, such as /dev/stdin, has nothing more to give.
    lasting = all(os.path.isfile(path) or os.path.isdir(path) for path in map(play.path, play.shared["manifests"]))
    if not (play.cluster_was_read and lasting):
        return options
    return {**options, "reread": Reread(began, lambda: _read_again(play, make_parts))}


def _read_again(first: Play, make_parts: MakeParts) -> Values:
    play = first.anew()
    options = _read(play, make_parts)
    # A run that began in the pause is a preview.
    if not paused_result(first):
        require_unpaused(play)
    first.warnings += [warning for warning in play.warnings if warning not in first.warnings]
    return options


def _read(play: Play, make_parts: MakeParts) -> Values:
    parts = make_parts(play)
    if play.shared["adopt_kpc"]:
        kpc = Kpc(play.cluster, play.shared, play.warnings.append)
        parts = [{**part, **kpc.adoption(part, _declaring_namespaces(play, part))} for part in parts]
    cluster_id = play.cluster.cluster_id() if play.cluster_was_read else None
    return {**firewall_options(play), "cluster_id": cluster_id, "config": parts}


def _declaring_namespaces(play: Play, part: Values) -> tuple[str, ...]:
    selections = SERVICES.selections(play.variables_of(SERVICES)) if part["scope"] == SERVICES.name else {}
    return selections["declarations"].namespaces if "declarations" in selections else ()
