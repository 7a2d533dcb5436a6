# SPDX-License-Identifier: GPL-3.0-or-later
"""Every feature, and how the enabled ones become one transaction."""

from __future__ import annotations

import difflib
import os
import time

from ...module_utils._run.origin import Reread
from ...module_utils._schema.fields import Values
from .._kpc.store import Kpc
from .._variables.sync import SHARED, SWITCHES, TRANSACTION
from .apiserver import APISERVER
from .bgp import BGP
from .dns import DNS
from .ingress import INGRESS
from .run import Feature, Run
from .services import SERVICES

# Services come before Ingress, whose frontends may be attached to declared ones.
FEATURES = {
    feature.name: feature
    for feature in (
        DNS,
        SERVICES,
        INGRESS,
        APISERVER,
        BGP,
    )
}


def enabled_features(run: Run, only: str | None) -> list[Feature]:
    """A role that is run by its own name needs no switch, but obeys one that is off."""
    switches = run.read("pfsense", SWITCHES)
    if only:
        return [] if switches[f"{only}_enabled"] is False else [FEATURES[only]]
    return [feature for name, feature in FEATURES.items() if switches[f"{name}_enabled"]]


def firewall_options(run: Run) -> Values:
    """The module options that the variables give."""
    options = {option: value for option, value in run.transaction.items() if value is not None}
    return options | {option: run.path(options[option]) for option in ("ca_path", "config_file") if option in options}


def transaction_options(run: Run, features: list[Feature]) -> Values:
    """Reads all that the features need. If any read fails, there is no transaction."""
    began = time.monotonic()
    options = _built(run, features)
    # A pipe, such as /dev/stdin, has nothing more to give.
    lasting = all(os.path.isfile(path) or os.path.isdir(path) for path in map(run.path, run.shared["manifests"]))
    if not (run.cluster_was_read and lasting):
        return options
    return {**options, "reread": Reread(began, lambda: _built_again(run, features))}


def _built_again(first: Run, features: list[Feature]) -> Values:
    run = Run(first.variable, first.task_vars)
    options = _built(run, features)
    first.warnings += [warning for warning in run.warnings if warning not in first.warnings]
    return options


def _built(run: Run, features: list[Feature]) -> Values:
    parts = [{"scope": feature.name, **feature.build(run, run.settings(feature))} for feature in features]
    if run.shared["adopt_kpc"]:
        kpc = Kpc(run)
        parts = [{**part, **kpc.adoption(part)} for part in parts]
    cluster_id = run.cluster.cluster_id() if run.cluster_was_read else None
    return {**firewall_options(run), "state": "overridden", "cluster_id": cluster_id, "config": parts}


def misspelt_variables(run: Run) -> list[str]:
    """Warnings for variables that are almost ours. Others may use the prefix too, so the rest pass."""
    known = [f"pfsense_{option}" for table in (TRANSACTION, SHARED, SWITCHES) for option in table.fields]
    known += [f"pfsense_{name}_{option}" for name, feature in FEATURES.items() for option in feature.variables.fields]
    strangers = sorted(name for name in run.task_vars if name.startswith("pfsense_") and name not in known)
    return [
        f"The variable {name} has no effect. Did you mean {close}?"
        for name in strangers
        for close in difflib.get_close_matches(name, known, n=1, cutoff=0.92)
    ]
