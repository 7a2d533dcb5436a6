# SPDX-License-Identifier: GPL-3.0-or-later
"""A feature's settings: its own variables, and what it needs of the other variables and of the inventory."""

from __future__ import annotations

import difflib
from collections.abc import Callable
from typing import Any

from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.fields import Table, Values
from .._features.catalog import FEATURES
from .._features.dns import DNS
from .._features.feature import Feature
from .._features.ingress import INGRESS
from .._features.services import SERVICES
from .._kubespray.groups import unread_group_vars
from .._variables.sync import SHARED, SWITCHES, TRANSACTION
from .._variables.watch import VARIABLES as WATCH
from .apiserver_cluster import apiserver_settings
from .bgp_inventory import bgp_settings
from .play import Play

NO_FEATURE = f"No feature is enabled. Set one of {', '.join(f'pfsense_{name}' for name in SWITCHES.fields)}."


def _one_variable(play: Play, feature: Feature, option: str) -> Any:
    """Read alone, so that a mistake in another variable of a feature that is off stops nothing."""
    return play.read(f"pfsense_{feature.name}", Table(feature.variables.fields[option]))[option]


def _dns_settings(play: Play, own: Values) -> Values:
    has_pools = bool(pooled_classes(play))
    needs_controller = has_pools or "traefik_routes" in own["sources"]
    return {
        "proxy": settings_of(play, INGRESS) if own["frontends"] else {},
        "controller_service": _one_variable(play, INGRESS, "controller_service") if needs_controller else "",
        "controllers": _one_variable(play, INGRESS, "controllers") if needs_controller else [],
        "controller_classes": _one_variable(play, INGRESS, "classes") if has_pools else [],
        "pools": _one_variable(play, SERVICES, "pools"),
    }


def _ingress_settings(play: Play, own: Values) -> Values:
    try:
        return {"dns_sources": _one_variable(play, DNS, "sources")}
    except EdgeError:
        # Reporting it is up to that feature, which may be off.
        return {"dns_sources": []}


def _services_settings(play: Play, own: Values) -> Values:
    return {"ingress_frontends": play.variables_of(INGRESS)["create_frontends"]}


_FURTHER: dict[str, Callable[[Play, Values], Values]] = {
    "dns": _dns_settings,
    "ingress": _ingress_settings,
    "services": _services_settings,
    "apiserver": apiserver_settings,
    "bgp": bgp_settings,
}


def pooled_classes(play: Play) -> list[str]:
    """Those of the Services that get their address from the firewall. The empty one stands for none."""
    if not _one_variable(play, SERVICES, "pools"):
        return []
    return [_one_variable(play, SERVICES, "class"), *([""] if _one_variable(play, SERVICES, "default_class") else [])]


def settings_of(play: Play, feature: Feature) -> Values:
    own = play.variables_of(feature)
    further = _FURTHER[feature.name](play, own) if feature.name in _FURTHER else {}
    shared = {
        "owner": play.owner,
        "haproxy_enable": play.shared["haproxy_enable"] or play.shared["haproxy_enabled"],
        "pooled_classes": pooled_classes(play),
    }
    return {**own, **shared, **further}


def enabled_features(play: Play, only: str | None) -> list[Feature]:
    """A role that is run by its own name needs no switch, but obeys one that is off."""
    switches = play.read("pfsense", SWITCHES)
    if only:
        return [] if switches[f"{only}_enabled"] is False else [FEATURES[only]]
    return [feature for name, feature in FEATURES.items() if switches[f"{name}_enabled"]]


def require_a_feature(features: list[Feature]) -> list[Feature]:
    if not features:
        raise EdgeError(NO_FEATURE)
    return features


def ignored_variables(play: Play) -> list[tuple[str, str]]:
    """Finding and remedy for variables that the user has set, and that this run does not act on."""
    remedy = "Import the playbook pfkube.edge.kubespray_groups before this play."
    unread = [
        (f"{path} has no effect here, as kubespray makes that group at run time", remedy)
        for path in unread_group_vars(play.groups, play.hostvars)
    ]
    return [*unread, *_misspelt_variables(play)]


def _misspelt_variables(play: Play) -> list[tuple[str, str]]:
    """Finding and remedy for variables that are almost ours. Others may use the prefix too, so the rest pass."""
    known = [f"pfsense_{option}" for table in (TRANSACTION, SHARED, SWITCHES) for option in table.fields]
    known += [f"pfsense_{name}_{option}" for name, feature in FEATURES.items() for option in feature.variables.fields]
    known += [f"pfsense_watch_{option}" for option in WATCH.fields]
    strangers = sorted(name for name in play.task_vars if name.startswith("pfsense_") and name not in known)
    return [
        (f"The variable {name} has no effect", f"Did you mean {close}?")
        for name in strangers
        for close in difflib.get_close_matches(name, known, n=1, cutoff=0.92)
    ]
